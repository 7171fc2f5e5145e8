"""pass@k: the chance that at least one of k solutions to a task passes."""

from collections import Counter
from math import comb
from statistics import fmean

from crucible.core.records import Record

USUAL_K = (1, 5, 10, 100)


class PassAtK(Record):
    k: int
    tasks: int
    """Those with at least k solutions that something could check."""
    visible: float | None
    heldout: float


def estimate(solutions: int, passing: int, k: int) -> float:
    """The unbiased estimator of Chen et al. (2021)."""
    return 1 - comb(solutions - passing, k) / comb(solutions, k)


class PassCounts:
    """One model's solutions, counted by task."""

    def __init__(self) -> None:
        self.given = Counter[str]()
        self.checked = Counter[str]()
        self.visible = Counter[str]()
        self.heldout = Counter[str]()

    def figures(self, tested: bool) -> list[PassAtK]:
        """For the usual k, and the largest that every task was given enough solutions for."""
        most = min((self.given[task] for task in self.checked), default=0)
        sizes = sorted(k for k in {*USUAL_K, most} if 0 < k <= most)
        return [self._at(k, tested) for k in sizes if k <= max(self.checked.values())]

    def _at(self, k: int, tested: bool) -> PassAtK:
        tasks = [task for task, count in self.checked.items() if count >= k]

        def mean(passing: Counter[str]) -> float:
            return fmean(estimate(self.checked[task], passing[task], k) for task in tasks)

        visible = mean(self.visible) if tested else None
        return PassAtK(k=k, tasks=len(tasks), visible=visible, heldout=mean(self.heldout))
