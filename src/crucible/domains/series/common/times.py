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
_SPREADSHEET_DAYS = (20_000, 80_000)
"""From 1954 to 2119. As Unix time, these would all be on its first day."""
_UNIX_EPOCH_DAY = 25_569
_HOURS_EAST = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "GMT": 0,
    "UTC": 0,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "AEST": 10,
    "AEDT": 11,
}
_NAMED_ZONE = rf" ?\b({'|'.join(_HOURS_EAST)})\b(?![-+])"


def parse_times(
    column: "pd.Series[str]", place: str, day_first: bool | None, zone: str | None = None
) -> Times:
    """A time that names no zone is in `zone`, or else UTC. The column has no missing values."""
    texts = column.astype("str").str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.between(*_SPREADSHEET_DAYS).all():
        seconds = np.round((numbers.to_numpy(dtype=float) - _UNIX_EPOCH_DAY) * DAY / 1000)
        return _from_local(1000 * seconds.astype(np.int64), zone)
    if numbers.notna().all() and not texts.str.fullmatch(_COMPACT).all():
        return _from_numbers(numbers.to_numpy(dtype=float), place)
    named = texts.str.extract(_NAMED_ZONE, expand=False).map(_HOURS_EAST)
    times = _from_texts(texts.str.replace(_NAMED_ZONE, "", regex=True), place, day_first)
    has_zone = named.notna() | texts.str.contains(
        r":\d\d(?:\.\d+)? ?(?:Z|(?:UTC|GMT)?[-+]\d\d?:?(?:\d\d)?)$"
    )
    universal = times - (named.fillna(0).to_numpy(dtype=float) * DAY / 24).astype(np.int64)
    return np.where(has_zone, universal, _from_local(times, zone))


def _from_local(times: Times, zone: str | None) -> Times:
    """Where the clocks go back, the first of two equal times is the earlier."""
    if not zone:
        return times
    index = pd.DatetimeIndex(times.astype("datetime64[ms]"))
    placed = index.tz_localize(zone, ambiguous=~index.duplicated(), nonexistent="shift_forward")
    return np.asarray(placed.as_unit("ms").astype("int64"))


def to_local(times: Times, zone: str | None) -> Times:
    """What a clock on the wall shows, which is what people's habits follow."""
    if not zone:
        return times
    index = pd.DatetimeIndex(times.ravel().astype("datetime64[ms]"), tz="UTC")
    return np.asarray(index.tz_convert(zone).tz_localize(None).astype("int64")).reshape(times.shape)


def _from_texts(texts: "pd.Series[str]", place: str, day_first: bool | None) -> Times:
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
