"""Read a CSV or Parquet file, as people save them."""

import difflib
import glob
from collections.abc import Iterable
from pathlib import Path

import duckdb
import pandas as pd

from crucible.core.errors import InputError
from crucible.domains.tabular.spelling import plain_name

MAX_COLUMNS = 2000
_READ_CSV = """FROM read_csv(?, header = true, sample_size = -1,
    nullstr = ['', 'NA', 'N/A', '#N/A', 'NaN', 'nan', 'null', 'NULL'],
    auto_type_candidates = ['BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP', 'VARCHAR'])"""
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def read_table(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    query = "FROM read_parquet(?)" if path.suffix.lower() in (".parquet", ".pq") else _READ_CSV
    try:
        with duckdb.connect(config=dict(_OFFLINE)) as database:
            frame = database.execute(query, [glob.escape(str(path.resolve()))]).df()
    except duckdb.Error as error:
        cause = " ".join(str(error).split("\n\n")[0].split())[:300]
        raise InputError(f"{path} is not a table in UTF-8 CSV or Parquet ({cause}).") from None
    if frame.shape[1] > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS} columns: leave some out.")
    frame.columns = pd.Index([str(name).strip() for name in frame.columns])
    frame = frame.dropna(how="all").reset_index(drop=True)
    if frame.empty:
        raise InputError(f"{path} has no rows: it needs a header and rows beneath it.")
    for name in frame.columns:
        if frame[name].dtype.kind not in "iufM":
            frame[name] = _tidy(frame[name], f"{path.name}, column {name!r},")
    return frame


def _tidy(column: "pd.Series[str]", place: str) -> "pd.Series[str] | pd.Series[float]":
    """Text without its padding, or numbers if that is what it holds."""
    text = column.astype("str").str.strip().replace("", None)
    seen = pd.Series(text.dropna().unique(), dtype="str")
    numeric = seen.str.fullmatch(_NUMBER)
    if (numeric & ~seen.str.match(r"0\d")).all():  # a leading zero marks a code
        return pd.to_numeric(text)
    commas = seen[seen.str.fullmatch(r"-?\d+,\d+")]
    whole = seen.str.fullmatch(r"[-+]?\d+")
    if len(commas) and len(commas) + whole.sum() == len(seen):
        if not commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
            return pd.to_numeric(text.str.replace(",", "."))
    elif (
        len(seen) < 20
        or seen.str.fullmatch(r"\W*\d[\d.,' \xa0]*\W*|" + _NUMBER).mean() < 0.9
        or numeric.all()
    ):
        return text
    raise InputError(
        f"{place} holds numbers, but {seen[~numeric].iloc[0]!r} is ambiguous or is not one: "
        "save them without units or thousands separators, and leave missing ones empty."
    )


def find_column(name: str, columns: Iterable[str], place: str, setting: str) -> str:
    """The column's name as the table spells it."""
    known = {plain_name(column): column for column in columns}
    if found := known.get(plain_name(name)):
        return found
    near = difflib.get_close_matches(plain_name(name), known, n=1, cutoff=0.4)
    hint = f" Did you mean {known[near[0]]!r}?" if near else ""
    raise InputError(f"{place} has no column {name!r}.{hint} Check {setting}.")
