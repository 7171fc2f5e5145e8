"""A table of times and values, put in order. Nothing is filled in, and every repair is counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from crucible.core.errors import InputError
from crucible.domains.detectors.common import Indices, Matrix
from crucible.domains.series.common.times import Times, parse_times
from crucible.io.tables import find_column


class Readings(NamedTuple):
    times: Times
    values: Matrix
    step: int
    places: Indices
    """Where each row of the table went, or -1."""
    notes: list[str]


def read_series(
    table: pd.DataFrame, name: str, time: str, channels: Sequence[str], day_first: bool | None
) -> Readings:
    table = table.set_axis(list(map(str, table.columns)), axis=1).reset_index(drop=True)
    clock = table[find_column(time, table.columns, name, "data.time")]
    cells = table[[find_column(each, table.columns, name, "data.values") for each in channels]]
    values = np.column_stack([_numbers(column, name) for _, column in cells.items()])
    usable = clock.notna().to_numpy() & np.isfinite(values).all(axis=1)
    if not usable.any():
        raise InputError(f"{name} has no row with a time and all its values.")
    written = parse_times(clock[usable], f"{name}, column {clock.name!r}", day_first)
    times, inverse = np.unique(written, return_inverse=True)
    merged = pd.DataFrame(values[usable]).groupby(inverse).mean().to_numpy()
    steps = np.diff(times)
    step = int(np.median(steps)) if len(steps) else 1
    places = np.full(len(table), -1)
    places[usable] = inverse
    repairs = {
        "Rows without a time or a value, left out": (~usable).sum(),
        "Rows out of order, sorted": (np.diff(written) < 0).sum(),
        "Repeated times, averaged": len(written) - len(times),
        "Gaps in time, not filled": (steps > 1.5 * step).sum(),
    }
    notes = [f"{repair}: {count:,}." for repair, count in repairs.items() if count]
    return Readings(times, merged, step, places, notes)


def _numbers(column: "pd.Series[float]", name: str) -> Matrix:
    numbers = pd.to_numeric(column, errors="coerce")
    if len(unread := column[numbers.isna() & column.notna()]):
        raise InputError(
            f"{name}, column {column.name!r}: {unread.iloc[0]!r} is no number. "
            "Leave a missing value empty."
        )
    return numbers.to_numpy(dtype=float, na_value=np.nan)
