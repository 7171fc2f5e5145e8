"""Read a table from CSV, a workbook or Parquet, as people save them."""

import csv
import difflib
import glob
import io
import tempfile
import warnings
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from crucible.core.errors import InputError
from crucible.io.cells import refuse_thousands_points, tidy
from crucible.io.files import OFFLINE, Row
from crucible.io.sheets import WORKBOOKS, Sheet
from crucible.io.spelling import plain_name

MAX_COLUMNS = 2000
MAX_CATEGORIES = 20_000
_READ_CSV = """FROM read_csv(?, header = true, delim = ',', quote = '"', escape = '"', skip = 0,
    comment = '', sample_size = -1,
    nullstr = ['', 'NA', 'N/A', '#N/A', 'NaN', 'nan', 'null', 'NULL'],
    auto_type_candidates = ['BIGINT', 'DOUBLE', {dates} 'VARCHAR'])"""
_UNNAMED = r"column\d+"


class Table(NamedTuple):
    frame: pd.DataFrame
    """Its index is each row's place in the file, where empty rows count too."""
    in_pandas: dict[str, dict[str, Any]]
    """By column and category, the value that pandas would read from the same file."""
    time_formats: dict[str, str]
    """Of the columns of dates that pandas would leave as text."""


def read_table(path: Path, *, parse_dates: bool = True) -> pd.DataFrame:
    return open_table(path, parse_dates=parse_dates).frame.reset_index(drop=True)


def open_table(path: Path, *, parse_dates: bool = True, unused: Collection[str] = ()) -> Table:
    """What the `unused` columns hold is no reason to refuse the file."""
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    sheet = None if _is_parquet(path) else Sheet(path)
    frame = _typed(path, sheet, parse_dates) if sheet else _parquet(path)
    if frame.shape[1] > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS} columns: leave some out.")
    frame.columns = pd.Index([str(name).strip() for name in frame.columns])
    is_text = sheet and path.suffix.lower() not in WORKBOOKS
    in_pandas = {}
    time_formats = {}
    for at, name in enumerate(frame.columns):
        written = frame[name]
        if written.dtype.kind not in "iufM":
            place = (
                None
                if plain_name(name) in map(plain_name, unused)
                else f"{path.name}, column {name!r},"
            )
            frame[name] = tidy(written, place, parse_dates=parse_dates)
        if frame[name].dtype.kind == "M" and sheet and is_text:
            time_formats[name] = _format_of(
                [cell for row in sheet.first_rows for cell in row[at : at + 1]]
            )
        elif frame[name].dtype.kind not in "iufM":
            in_pandas[name] = _in_pandas(written, frame[name], parsed=bool(sheet))
    padding = frame.columns.str.fullmatch(_UNNAMED) & frame.isna().all().to_numpy()
    frame = frame.loc[:, ~padding].dropna(how="all")
    if frame.empty:
        raise InputError(f"{path} has no rows: it needs a header and rows beneath it.")
    return Table(frame, in_pandas, time_formats)


def _typed(path: Path, sheet: Sheet, parse_dates: bool) -> pd.DataFrame:
    refuse_thousands_points(path.name, sheet)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", suffix=".csv") as file:
        writer = csv.writer(file)
        writer.writerow(sheet.header)
        writer.writerows(sheet.rows())
        file.flush()
        query = _READ_CSV.format(dates="'DATE', 'TIMESTAMP'," if parse_dates else "")
        return _query(path, query, glob.escape(file.name))


def _parquet(path: Path) -> pd.DataFrame:
    """A folder's parts are read in the order of their names."""
    whole = glob.escape(str(path.resolve()))
    if not path.is_dir():
        return _query(path, "FROM read_parquet(?, hive_partitioning = false)", whole)
    if not any(path.rglob("*.parquet")):
        raise InputError(f"{path} is a folder with no .parquet file: name the table itself.")
    return _query(path, "FROM read_parquet(?, union_by_name = true)", f"{whole}/**/*.parquet")


def _query(path: Path, query: str, source: str) -> pd.DataFrame:
    try:
        with duckdb.connect(config=dict(OFFLINE)) as database:
            return database.execute(query, [source]).df()
    except duckdb.Error as error:
        cause = " ".join(str(error).split("\n\n")[0].split())[:300]
        raise InputError(f"{path} is not a table in CSV, .xlsx or Parquet ({cause}).") from None


def _in_pandas(
    written: "pd.Series[Any]", tidied: "pd.Series[Any]", *, parsed: bool
) -> dict[str, Any]:
    firsts = tidied.dropna().drop_duplicates()
    if firsts.empty or len(firsts) > MAX_CATEGORIES:
        return {}
    values = written[firsts.index]
    if parsed:
        text = values.to_csv(index=False, header=False)
        values = pd.read_csv(io.StringIO(text), header=None, skip_blank_lines=False)[0]
    pairs = zip(firsts, values.tolist(), strict=True)
    return {name: None if pd.isna(value) else value for name, value in pairs}


def _format_of(cells: list[str]) -> str:
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(cell.strip()) for cell in cells[:40]]
    # A day over 12 settles the order, and "May" is a month's short name and its long one.
    known = sorted(
        filter(None, guesses), key=lambda form: (not form.startswith("%d"), "%b" not in form)
    )
    return known[0] if known else "%Y-%m-%d %H:%M:%S"


def as_written(path: Path, frame: pd.DataFrame, names: list[str]) -> Iterable[list[Any]]:
    """Some columns of the table's `frame`, with a line for each row of its file."""
    if _is_parquet(path):
        every = frame[names].reindex(range(frame.index[-1] + 1))
        return every.astype(object).fillna("").to_numpy().tolist()  # type: ignore[no-any-return]
    sheet = Sheet(path)
    places = {name.strip(): at for at, name in reversed(list(enumerate(sheet.header)))}
    return (
        [cells[places[name]] if name in places else "" for name in names] for cells in sheet.rows()
    )


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".parquet", ".pq")


def read_text_rows(path: Path) -> Iterator[Row]:
    """Every cell as it is written, and an empty one left out."""
    sheet = Sheet(path)
    names = list(map(plain_name, sheet.header))
    for number, cells in enumerate(filter(any, sheet.rows()), 1):
        fields = {name: cell for name, cell in zip(names, cells, strict=True) if cell}
        yield Row(f"{path.name} row {number}", fields)


def find_column(name: str, columns: Iterable[str], place: str, setting: str) -> str:
    """The column's name as the table spells it."""
    known = {plain_name(column): column for column in columns}
    if found := known.get(plain_name(name)):
        return found
    near = difflib.get_close_matches(plain_name(name), known, n=1, cutoff=0.4)
    hint = f" Did you mean {known[near[0]]!r}?" if near else ""
    raise InputError(f"{place} has no column {name!r}.{hint} Check {setting}.")
