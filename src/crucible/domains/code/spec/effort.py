"""What each effort spends on a task, and on a solution."""

from typing import NamedTuple

from crucible.core.examination import Settings


class Spending(NamedTuple):
    explored: float
    """Inputs tried on the reference, as a multiple of `Settings.inputs`; more while they teach."""
    kept: float
    """Of those, how many each solution gets, likewise."""
    longest: int
    largest_stated: int
    """How many values the largest inputs have, where the statement allows that many."""
    seconds: float
    """Of the reference's CPU time, for all the inputs of a task."""
    steers: bool
    """Whether a solution's own code is read for more inputs."""
    own_rounds: int
    """Of inputs for one solution alone, where it has a branch that no other input takes."""


_SPENDING = {
    "fast": Spending(
        explored=0.3,
        kept=0.3,
        longest=150,
        largest_stated=0,
        seconds=0.5,
        steers=False,
        own_rounds=0,
    ),
    "normal": Spending(
        explored=1,
        kept=0.8,
        longest=1100,
        largest_stated=12_000,
        seconds=6,
        steers=True,
        own_rounds=1,
    ),
    "thorough": Spending(
        explored=8,
        kept=6,
        longest=1100,
        largest_stated=200_000,
        seconds=30,
        steers=True,
        own_rounds=8,
    ),
}


def spending(settings: Settings) -> Spending:
    return _SPENDING[settings.effort or "normal"]
