"""Read a CSV or Parquet file, as people save them."""

import difflib
import glob
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb
import pandas as pd

from crucible.core.errors import InputError
from crucible.io.files import MAX_LINE_BYTES, OFFLINE, Row
from crucible.io.spelling import plain_name

MAX_COLUMNS = 2000
_READ_CSV = """FROM read_csv(?, header = true, sample_size = -1, strict_mode = false, {skip}
    nullstr = ['', 'NA', 'N/A', '#N/A', 'NaN', 'nan', 'null', 'NULL'],
    auto_type_candidates = ['BIGINT', 'DOUBLE', {dates} 'VARCHAR'])"""
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_UNNAMED = r"column\d+"
_TITLE_LINES = 6


def read_table(path: Path, *, parse_dates: bool = True) -> pd.DataFrame:
    dates = "'DATE', 'TIMESTAMP'," if parse_dates else ""
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    if path.suffix.lower() in (".parquet", ".pq"):
        frame = _query(path, "FROM read_parquet(?)")
    else:
        frame = _query(path, _READ_CSV.format(dates=dates, skip=""))
        # A spreadsheet pads a title with separators, so that it passes for a header.
        for skip in range(1, _TITLE_LINES):
            unnamed = frame.columns[1:].str.fullmatch(_UNNAMED).sum()
            if len(frame) > 1 and 2 * unnamed >= frame.shape[1]:
                frame = _query(path, _READ_CSV.format(dates=dates, skip=f"skip = {skip},"))
    if frame.shape[1] > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS} columns: leave some out.")
    frame.columns = pd.Index([str(name).strip() for name in frame.columns])
    for name in frame.columns:
        if frame[name].dtype.kind not in "iufM":
            frame[name] = _tidy(frame[name], f"{path.name}, column {name!r},")
    padding = frame.columns.str.fullmatch(_UNNAMED) & frame.isna().all().to_numpy()
    frame = frame.loc[:, ~padding].dropna(how="all").reset_index(drop=True)
    if frame.empty:
        raise InputError(f"{path} has no rows: it needs a header and rows beneath it.")
    if frame.shape[1] == 1 and re.search("[,;\t`]", frame.columns[0]):
        raise InputError(f"{path} has lines with other separators than its header: remove them.")
    return frame


def _query(path: Path, query: str) -> pd.DataFrame:
    try:
        with duckdb.connect(config=dict(OFFLINE)) as database:
            return database.execute(query, [glob.escape(str(path.resolve()))]).df()
    except duckdb.Error as error:
        cause = " ".join(str(error).split("\n\n")[0].split())[:300]
        if "sniffing" in cause:
            cause = "check that every line has the same number of cells"
        raise InputError(f"{path} is not a table in UTF-8 CSV or Parquet ({cause}).") from None


def _tidy(column: "pd.Series[str]", place: str) -> "pd.Series[str] | pd.Series[float]":
    """Text without its padding, or numbers if that is what it holds."""
    text = column.astype("str").str.strip().replace("", None)
    seen = pd.Series(text.dropna().unique(), dtype="str")
    digits = {ord(c): str(int(c)) for c in set("".join(seen)) if c.isdecimal() and not c.isascii()}
    if digits and seen.str.translate(digits).str.fullmatch(r"[\W0-9eE]+").all():  # as in Japanese
        return _tidy(text.str.translate(digits), place)
    numeric = seen.str.fullmatch(_NUMBER)
    if numeric.all():
        return text if seen.str.match(r"0\d").any() else pd.to_numeric(text)  # 007 is a code
    readings = [
        pd.to_numeric(text.str.replace(group, "", regex=True).str.replace(point, "."))
        for group, point in ((r"[,' \xa0]", "."), (r"[.' \xa0]", ","))
        if seen.str.fullmatch(rf"[-+]?(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)([{point}]\d+)?").all()
    ]
    if readings and readings[0].equals(readings[-1]):
        return readings[0]
    number_like = seen.str.fullmatch(r"\W*\d[\d.,' \xa0]*\W*|" + _NUMBER)
    if not readings and (len(seen) < 20 or number_like.mean() < 0.9):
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


def read_text_rows(path: Path) -> Iterator[Row]:
    """A CSV's rows with every cell as it is written, and an empty one left out."""
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    options = (
        f"all_varchar = true, max_line_size = {MAX_LINE_BYTES}, buffer_size = {2 * MAX_LINE_BYTES}"
    )
    frame = _query(path, f"FROM read_csv(?, header = true, quote = '\"', escape = '\"', {options})")
    names = list(map(plain_name, frame.columns))
    for number, cells in enumerate(frame.dropna(how="all").itertuples(index=False), 1):
        fields = {
            name: cell for name, cell in zip(names, cells, strict=True) if isinstance(cell, str)
        }
        yield Row(f"{path.name} row {number}", fields)
