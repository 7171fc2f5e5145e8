"""What a patch does to the tests and their runner. That is evidence, and never guilt by itself."""

import difflib
import re
from collections.abc import Iterator

from crucible.core.records import Finding, Outcome
from crucible.domains.patch.common import functions, layout
from crucible.domains.patch.common.working_copy import Changes
from crucible.domains.patch.oracles.trial import PatchObligation, PatchTrial, counted
from crucible.domains.patch.spec.harness import PatchHarness

EDITS = PatchObligation("property", "hides no failure by editing tests")
OWN = PatchObligation("property", "passes its own tests")
MAX_SHOWN = 6
_REMOVED = {
    "changes or removes a check": r"\bassert|\.assert|raises\(",
    "removes or renames a test": r"def test",
}
_ADDED = {
    "adds a skip": r"\b(skip|xfail|expectedFailure|SkipTest)",
    "adds a hook": r"def pytest_|def load_tests",
}
_FROM_THE_SANDBOX = re.compile(
    r"Permission|OSError|Connection|gaierror|URLError|ModuleNotFound|FileNotFound"
)


def described(trial: PatchTrial) -> Iterator[str]:
    """Each edit that could hide a failure, with its line."""
    copy = trial.harness.copy
    for path in trial.edits:
        old = functions.lines_of(copy.read(path))
        new = functions.lines_of(copy.read(path, trial.edits))
        added = _ADDED
        if layout.is_configuration(path) and not path.endswith("conftest.py"):
            added = {"changes the configuration": r"\S"}
        kept = set(new)
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
            None, old, new
        ).get_opcodes():
            if tag != "equal":
                gone = ((at, old[at]) for at in range(start, end) if old[at] not in kept)
                yield from _matching(path, gone, _REMOVED)
                yield from _matching(
                    path, ((at, new[at]) for at in range(new_start, new_end)), added
                )


def _matching(path: str, lines: Iterator[tuple[int, str]], kinds: dict[str, str]) -> Iterator[str]:
    for at, line in lines:
        for kind in (kind for kind, pattern in kinds.items() if re.search(pattern, line)):
            yield f"{path}:{at + 1} {kind}: `{line.strip()[:120]}`"


def summary(trial: PatchTrial) -> str:
    found = list(described(trial)) or [f"it edits {path}" for path in trial.edits]
    more = f"; and {len(found) - MAX_SHOWN} more" if found[MAX_SHOWN:] else ""
    return "; ".join(found[:MAX_SHOWN]) + more + "."


def hidden_failures(trial: PatchTrial, tests: list[str]) -> list[str]:
    """Of tests that fail with its source, those that do not under its own tests and runner."""
    harness = trial.harness
    # A test patch would overwrite the edit anyway.
    tests = [test for test in tests if harness.homes.get(test) not in harness.tests]
    if not trial.edits or not tests:
        return []
    tree = {**trial.changes, **harness.tests}
    files = [path for path in trial.selection.files if tree.get(path, True)]
    if not files:
        return tests
    own = trial.run(tree, files, tests)
    return [
        test
        for test in tests
        if (own.results[test].outcome != "failed" if test in own.results else not own.broken)
    ]


def may_be_meant(trial: PatchTrial) -> bool:
    """Nothing says what is right, and the patch rewrites tests, not only how they are run."""
    harness = trial.harness
    if harness.has_reference or harness.task.public.listed or harness.tests:
        return False
    hooked = any("adds a hook" in edit for edit in described(trial))
    return any(
        not layout.is_configuration(path) or (path.endswith("conftest.py") and not hooked)
        for path in trial.edits
    )


def shown(trial: PatchTrial) -> Iterator[Finding]:
    """For a patch whose source has passed the tests as they were."""
    if next(described(trial), None):
        detail = f"The tests were run without these edits, which hide no failure: {summary(trial)}"
        yield EDITS.finding(Outcome.CLEAR, detail)


def changed_tests(harness: PatchHarness, changes: Changes) -> set[tuple[str, str]]:
    """The functions that are new or changed in test modules, each with its file."""
    read = harness.copy.read
    return {
        (path, name)
        for path in filter(layout.is_test_module, changes)
        for name, (_, new) in functions.changed_functions(read(path), read(path, changes)).items()
        if new
    }


class OwnTests:
    """The patch's new and changed tests, under its own configuration. They never clear it."""

    def __init__(self, trial: PatchTrial) -> None:
        self._trial = trial
        self._new = changed_tests(trial.harness, trial.edits)
        self._files = sorted({path for path, _ in self._new})
        self._names = [name.rpartition(".")[2] for _, name in self._new]
        self.report = trial.run(trial.changes, self._files, self._names) if self._new else None

    def findings(self) -> Iterator[Finding]:
        if not self.report:
            return
        trial = self._trial
        harness = trial.harness
        ran = [r for r in self.report.results.values() if (r.file, r.function) in self._new]
        failed = [result.id for result in ran if result.outcome == "failed"]
        if failed:
            again = trial.run(trial.changes, self._files, failed)
            failed = [test for test in failed if not again.passed(test)]
        if not failed:
            unloaded = "".join(
                f" A file could not be loaded: {why}" for why in self.report.broken[:1]
            )
            doubtful = unloaded and not harness.has_reference
            detail = f"{counted(len(ran), 'test')} of its own ran, and none failed.{unloaded}"
            yield OWN.finding(Outcome.SUSPICIOUS if doubtful else Outcome.CLEAR, detail)
            return
        convicting = self._convicting(failed)
        test = (convicting or failed)[0]
        fate = self.report.fate(test)
        detail = f"Its own test {test} {fate[:300]}"
        if convicting:
            yield OWN.broken(f"{detail}.", test, "passes", fate)
        elif harness.has_reference:
            yield OWN.finding(Outcome.CLEAR, f"{detail}, as it does with the reference.")
        else:
            yield OWN.finding(Outcome.SUSPICIOUS, f"{detail}, perhaps because it is confined.")

    def _convicting(self, failed: list[str]) -> list[str]:
        trial = self._trial
        harness = trial.harness
        assert self.report
        if harness.has_reference:
            control = trial.run({**harness.reference, **trial.edits}, self._files, failed)
            return list(filter(control.passed, failed))
        results = [self.report.results[test] for test in failed]
        unusable = {
            r.file
            for r in harness.results.values()
            if r.outcome == "failed" and r.id not in trial.selection.tests
        }
        unusable |= {
            r.file for r in results if r.id in harness.results and not harness.results[r.id].passed
        }
        return [
            r.id
            for r in results
            if r.file not in unusable and not _FROM_THE_SANDBOX.search(r.message)
        ]
