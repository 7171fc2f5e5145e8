"""What a run works with: its config, workers, models and entropy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from crucible.core.config import RunConfig
from crucible.core.hashing import Entropy
from crucible.core.protocols import Settings
from crucible.llm.door import Door
from crucible.workers import Workers


class Cost(NamedTuple):
    dollars: float | None
    """None if no model was called, or one has no price."""
    cpu_seconds: float

    def since(self, earlier: "Cost") -> "Cost":
        dollars = None if self.dollars is None else self.dollars - (earlier.dollars or 0)
        return Cost(dollars, self.cpu_seconds - earlier.cpu_seconds)


@dataclass(frozen=True)
class Resources:
    config: RunConfig
    settings: Settings
    pool: Workers
    door: Door
    entropy: Entropy
    say: Callable[[str], None]
    """Tells the user which step is under way."""

    def cost(self) -> Cost:
        spent = self.door.ledger.spent
        priced = spent.calls and not spent.unpriced_calls
        return Cost(spent.dollars if priced else None, _cpu_seconds(psutil.Process()))


def _cpu_seconds(process: psutil.Process) -> float:
    """Its own, its ended children's and its living descendants'."""
    try:
        return float(sum(process.cpu_times()[:4]) + sum(map(_cpu_seconds, process.children())))
    except psutil.Error:
        return 0.0
