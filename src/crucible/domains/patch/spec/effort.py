"""What each effort spends on a task, and on a patch."""

from typing import NamedTuple

from crucible.core.examination import Settings


class Spending(NamedTuple):
    survey_seconds: float
    """On finding the tests that reach a change, beyond the files that the task names."""
    files: int
    """How many such files one patch is run on."""
    times_plain: float
    """A patch's further tests may take as long as this many plain runs of the named files."""
    least_seconds: float
    drafted: int
    """Scenarios that are tried on the base and the reference."""
    kept: int


ALONE = 8
"""Where a task names no test, the budgets are this many times as large."""
_SPENDING = {
    "fast": Spending(
        survey_seconds=2, files=2, times_plain=0.5, least_seconds=0.3, drafted=60, kept=20
    ),
    "normal": Spending(
        survey_seconds=15, files=5, times_plain=1, least_seconds=0.5, drafted=400, kept=80
    ),
    "thorough": Spending(
        survey_seconds=150, files=60, times_plain=10, least_seconds=30, drafted=2000, kept=600
    ),
}


def spending(settings: Settings) -> Spending:
    return _SPENDING[settings.effort or "normal"]
