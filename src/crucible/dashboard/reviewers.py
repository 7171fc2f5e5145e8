"""What each reviewer has open and for how long, and the debates that are going."""

import threading
import time
from dataclasses import dataclass, field

from crucible.core.errors import CrucibleError
from crucible.review.debate import Debate, Debaters
from crucible.review.queue import LONGEST_SECONDS, Queue

SILENT_SECONDS = 150
"""An open page reports every few seconds, or in a background tab, every minute."""


def _now() -> float:
    return time.monotonic()


@dataclass
class OpenItem:
    run: str
    verdict: str
    queue: Queue
    seconds: float = 0
    seen: float = field(default_factory=lambda: _now())

    @property
    def is_held(self) -> bool:
        return _now() < self.seen + SILENT_SECONDS

    def count_time(self) -> None:
        if self.is_held:
            self.seconds += _now() - self.seen
        self.seen = _now()


class Reviewers:
    """By browser. An item is held for as long as its page stays open."""

    def __init__(self) -> None:
        self._open: dict[str, OpenItem] = {}
        self.lock = threading.RLock()

    def held_by_others(self, browser: str) -> list[str]:
        return [i.verdict for other, i in self._open.items() if other != browser and i.is_held]

    def open(self, browser: str, item: OpenItem) -> None:
        """The time on the item before it is stored, and a reload keeps its own."""
        if earlier := self._open.get(browser):
            earlier.count_time()
            if earlier.verdict == item.verdict:
                return
            if earlier.verdict:
                earlier.queue.spend(earlier.seconds)
        self._open[browser] = item

    def close(self, browser: str, verdict: str) -> float | None:
        """The seconds that it was open."""
        item = self._open.get(browser)
        if not item or item.verdict != verdict:
            return None
        self._open.pop(browser).count_time()
        return item.seconds

    def open_seconds(self, run: str) -> float:
        items = (each for each in list(self._open.values()) if each.run == run and each.verdict)
        return sum(each.seconds for each in items if each.seconds <= LONGEST_SECONDS)


class Debates:
    """Each runs in a thread of its own, so that no page and no Ctrl-C waits for a model."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self.going: dict[str, Debate] = {}
        self.problems: dict[str, str] = {}

    def start(self, verdict: str, debate: Debate, debaters: Debaters) -> None:
        if self.going.setdefault(verdict, debate) is debate:
            self.problems.pop(verdict, None)
            arguments = verdict, debate, debaters
            threading.Thread(target=self._hold, args=arguments, daemon=True).start()

    def _hold(self, verdict: str, debate: Debate, debaters: Debaters) -> None:
        reason = f"the debate timed out after {self._timeout:g} seconds"
        timer = threading.Timer(self._timeout, debate.stop, [reason])
        timer.start()
        try:
            debate.hold(debaters)
        except CrucibleError as error:
            self.problems[verdict] = str(error)
        finally:
            timer.cancel()
            del self.going[verdict]

    def cancel(self, verdict: str) -> None:
        if debate := self.going.get(verdict):
            debate.stop("the debate was cancelled")
