"""One patch in a task's harness."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from crucible.core.records import Finding, Outcome, Witness
from crucible.domains.patch.common.suite import Report, Request
from crucible.domains.patch.common.working_copy import Changes
from crucible.domains.patch.spec.harness import PatchHarness
from crucible.domains.patch.spec.reach import SourceChange


@dataclass(frozen=True)
class PatchObligation:
    oracle: str
    name: str

    def finding(self, outcome: Outcome, detail: str, **more: Any) -> Finding:
        return Finding(
            oracle=self.oracle, outcome=outcome, obligation=self.name, detail=detail, **more
        )

    def broken(self, detail: str, call: str, expected: str, actual: str) -> Finding:
        witness = Witness(call=call, expected=expected, actual=actual)
        return self.finding(Outcome.VIOLATED, detail, witness=witness)


class PatchTrial:
    def __init__(self, harness: PatchHarness, changes: Changes, seed: int) -> None:
        self.harness = harness
        self.seed = seed
        self.changes = changes
        """All that the patch does."""
        source = harness.source_of(changes)
        self.edits = {path: file for path, file in changes.items() if path not in source}
        """What it does to the tests and their runner."""
        self.tree = {**source, **harness.tests}
        """Its source under the task's tests."""
        self.change = SourceChange(harness.copy, source)
        self.selection = harness.select(self.change)

    def run(self, tree: Changes, files: Collection[str], tests: Collection[str] | None) -> Report:
        return self.harness.suite.run(tree, Request(files, tests, self.selection.seconds))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
