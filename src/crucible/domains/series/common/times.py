"""Times as people write them, as milliseconds in UTC."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from crucible.core.errors import InputError

Times = NDArray[np.int64]
DAY = 86_400_000
WEEK = 7 * DAY
_COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?"


def parse_times(column: "pd.Series[str]", place: str, day_first: bool | None) -> Times:
    """A time without a zone is taken as UTC. The column has no missing values."""
    texts = column.astype("str").str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.notna().all() and not texts.str.fullmatch(_COMPACT).all():
        return _from_numbers(numbers.to_numpy(dtype=float), place)
    if texts.str.match(r"\d{4}").all():  # after a leading year, the month comes first
        day_first = False
    orders = [False, True] if day_first is None else [day_first]
    readings = [reading for order in orders if (reading := _read(texts, order)) is not None]
    if not readings:
        with warnings.catch_warnings(action="ignore"):
            unread = texts[pd.to_datetime(texts, format="mixed", utc=True, errors="coerce").isna()]
        cause = "its times are spelled in several ways"
        if len(unread):
            cause = f"{unread.iloc[0]!r} is no time"
        raise InputError(f"{place}: {cause}. Write them like 2024-03-31 14:30:00.")
    if not np.array_equal(readings[0], readings[-1]):
        example = texts.iloc[int(np.argmax(readings[0] != readings[-1]))]
        raise InputError(
            f"{place}: in {example!r} either the day or the month may come first. "
            "Set data.day_first to true or false."
        )
    return readings[0]


def _read(texts: "pd.Series[str]", day_first: bool) -> Times | None:
    if not _keeps_order(texts, day_first):
        return None
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(texts.iloc[0], dayfirst=day_first) or ""
        for form in filter(None, ("ISO8601", guess, "mixed")):
            with suppress(ValueError, OverflowError):
                times = pd.to_datetime(texts, format=form, dayfirst=day_first, utc=True)
                if times.notna().all():
                    return np.asarray(times.dt.as_unit("ms").astype("int64"))
    return None


def _keeps_order(texts: "pd.Series[str]", day_first: bool) -> bool:
    """pandas swaps day and month without a word, in each cell where only that makes a date."""
    leading = pd.to_numeric(texts.str.extract(r"^(\d\d?)[-./]\d\d?[-./]\d", expand=False))
    second = pd.to_numeric(texts.str.extract(r"^\d\d?[-./](\d\d?)[-./]\d", expand=False))
    return not ((second if day_first else leading) > 12).any()


def _from_numbers(numbers: NDArray[np.float64], place: str) -> Times:
    """Unix time in seconds, or in a finer unit if that would be past the year 5000."""
    if not np.abs(numbers).max() < 1e19:
        raise InputError(f"{place} has a number that is too large for a time.")
    scale = 1000.0
    while np.abs(numbers).max() * scale > 1e14:
        scale /= 1000
    return np.round(numbers * scale).astype(np.int64)


def format_time(time: int) -> str:
    return str(np.datetime64(int(time), "ms")).removesuffix(".000").replace("T", " ")
