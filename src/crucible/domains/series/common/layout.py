"""A series' shape, the stretches in which it is scored, and anomalies within them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from crucible.core.records import Record
from crucible.domains.detectors.common import Indices, Matrix
from crucible.domains.series.common.reading import Columns, Grouping
from crucible.domains.series.common.times import Times, to_local


class Stretches(NamedTuple):
    """Each is `history` rows that are only looked back on, and then a body that is scored."""

    times: Times
    """By stretch and row."""
    values: Matrix
    """By stretch, row and channel."""

    def take(self, chosen: Sequence[int] | slice) -> "Stretches":
        return Stretches(self.times[chosen], self.values[chosen])


Score = Callable[[Stretches], Matrix]
"""By stretch and row of its body."""


class Layout(Record):
    time: str
    channels: tuple[str, ...]
    day_first: bool | None
    step: int
    """Milliseconds between rows."""
    window: int
    history: int
    body: int
    centre: tuple[float, ...]
    spread: tuple[float, ...]
    profile: tuple[tuple[float, ...], ...]
    """The usual value at each phase of the season, in spreads from the centre."""
    timezone: str | None = Field(default=None, exclude_if=lambda given: given is None)
    grouping: Grouping | None = Field(default=None, exclude_if=lambda given: given is None)

    @property
    def columns(self) -> Columns:
        return Columns(self.time, self.channels, self.day_first, self.timezone, self.grouping)

    @property
    def seasonal(self) -> bool:
        return len(self.profile) > 1

    @property
    def room(self) -> int:
        """An anomaly lies in these first rows of a body. One more window is left for the alarm."""
        return self.body - self.window

    @property
    def room_rows(self) -> slice:
        """Of a whole stretch."""
        return slice(self.history, self.history + self.room)

    def standardised(self, values: Matrix) -> Matrix:
        return np.asarray((values - self.centre) / self.spread)

    def usual(self, times: Times) -> Matrix:
        local = to_local(times, self.timezone)
        return np.asarray(np.array(self.profile)[phases(local, self.step, len(self.profile))])

    def cut(self, times: Times, values: Matrix, starts: Indices) -> Stretches:
        """The stretches whose bodies start at these rows. The last row is repeated as needed."""
        rows = (starts[:, None] + np.arange(-self.history, self.body)).clip(max=len(times) - 1)
        return Stretches(times[rows], values[rows])


def phases(times: Times, step: int, season: int) -> Times:
    return (times + step // 2) // step % season


@dataclass(frozen=True)
class Anomalies:
    layout: Layout
    clean: Stretches
    excess: Matrix
    """Over the clean stretch, in spreads: by anomaly, row of the room, and channel."""
    kinds: Sequence[str]

    def take(self, chosen: Sequence[int]) -> "Anomalies":
        kinds = [self.kinds[at] for at in chosen]
        return Anomalies(self.layout, self.clean.take(chosen), self.excess[chosen], kinds)

    def reshaped(self, excess: Matrix) -> "Anomalies":
        return replace(self, excess=excess)

    def stretches(self) -> Stretches:
        values = self.clean.values.copy()
        values[:, self.layout.room_rows] += self.excess * self.layout.spread
        return Stretches(self.clean.times, values)

    def counted_scores(self, score: Score) -> Matrix:
        """An alarm counts during the event, or a window later. Elsewhere it is minus infinity."""
        first, end = extent(self.excess)
        rows = np.arange(self.layout.body)
        in_time = (rows >= first[:, None]) & (rows < end[:, None] + self.layout.window)
        return np.where(in_time, score(self.stretches()), -np.inf)


def extent(excess: Matrix) -> tuple[Indices, Indices]:
    """The first disturbed row of each, and the row after the last."""
    touched = np.asarray((np.abs(excess) > 1e-9).any(axis=-1))
    return touched.argmax(axis=-1), touched.shape[-1] - touched[..., ::-1].argmax(axis=-1)


def duration(excess: Matrix) -> int:
    first, end = extent(excess)
    return int(end - first)
