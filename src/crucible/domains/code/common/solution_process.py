"""The host's handle on the sandboxed process that holds one solution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from crucible.domains.code.common.cases import Case, Pace, Runner, Workload
from crucible.domains.code.guest import calls
from crucible.domains.code.guest.literals import parse
from crucible.domains.code.guest.repeating import MAX_CALLS
from crucible.domains.code.guest.trees import Args
from crucible.sandbox.host import Sandbox
from crucible.sandbox.watchdog import Ending

_PRELOADED = ("typing", "re", "heapq", "string", "bisect", "copy", "zlib")
SOLUTION_GUEST = ("crucible.domains.code.guest.solution", *_PRELOADED)
MAX_SUGGESTIONS = 200


class Hints(NamedTuple):
    """Where a solution's own code says to look."""

    constants: list[Any]
    sleepers: list[Any]
    """Lines whose condition no input met."""
    inputs: list[Args]


class SolutionProcess(Runner):
    def __init__(
        self, sandbox: Sandbox, program: tuple[str, str, str], *, observed: str, time_limit: float
    ) -> None:
        """`program` is the preamble, the source and the entry point."""
        super().__init__(sandbox)
        self._program, self._observed, self._time_limit = program, observed, time_limit
        self.history: list[Case] = []
        """The calls made since the solution's module was last executed."""

    def restart(self) -> str:
        """Load it in a fresh process. The line says how that went."""
        self._sandbox.restart()
        return self.load()

    def load(self) -> str:
        """Load it beside whatever the sandbox has run before. No verdict may rest on this."""
        if not self._sandbox.alive:
            self._sandbox.restart()
        lines, ending = self._sandbox.ask("load", *self._program, cpu=self._time_limit)
        if ending is not Ending.FINISHED:
            return f"{calls.DIED if ending is Ending.DIED else calls.LIMITED}{ending.value}"
        if len(lines) != 1 or lines[0][:1] not in self._statuses:
            return calls.DIED + "wrote into the harness's channel"
        return lines[0]

    def run(self, workload: Workload, pace: Pace, *, reload: bool = False) -> list[str]:
        lines = self._run(workload, pace, self._observed, reload)
        made = [case for case, line in zip(workload.cases, lines, strict=True) if line[0] in "=!"]
        self.history = made if reload else self.history + made
        return lines

    def run_afresh(self, sequence: Sequence[Case], pace: Pace) -> list[str]:
        """Exactly these calls, in a new process."""
        self.history = []
        if (loaded := self.restart()) != calls.RETURNED:
            return [loaded] * len(sequence)
        return self.run(Workload(sequence, ladders=False), pace)

    def endure(self, case: Case) -> int:
        """After how many of this call its answer changes, by its own account; 0 if never."""
        lines = (
            self._sandbox.alive
            and self._sandbox.ask("endure", case.packed, cpu=self._time_limit).lines
        )
        count = parse(lines[0]) if lines else 0
        return count if type(count) is int and 0 < count <= MAX_CALLS else 0

    def suggest(self, cases: Sequence[Case], seed: int) -> Hints:
        lines: list[str] = []
        if self._sandbox.alive or self.restart() == calls.RETURNED:
            inputs = [case.packed for case in cases]
            lines, _ = self._sandbox.ask("suggest", inputs, seed, cpu=self._time_limit)
        values = [parse(line) for line in lines[:MAX_SUGGESTIONS]]
        lists: list[Any] = [value for value in values[:2] if type(value) is list]
        constants, sleepers = (lists + [[]] * 2)[:2]
        return Hints(constants, sleepers, [args for args in values[2:] if type(args) is tuple])
