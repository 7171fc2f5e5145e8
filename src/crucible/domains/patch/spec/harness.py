"""One task, ready to judge by: what its tests do with the reference, or else on the base."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.patch.common import layout
from crucible.domains.patch.common.listed import ids_by_name, named_files
from crucible.domains.patch.common.suite import DoesNotApply, Report, Request, Result, Suite
from crucible.domains.patch.common.task import TaskProblem
from crucible.domains.patch.common.working_copy import Changes, File
from crucible.domains.patch.spec.effort import ALONE, spending
from crucible.domains.patch.spec.reach import SourceChange
from crucible.domains.patch.spec.task import PatchTask

SLOW_TEST_SECONDS = 2
TRACING_COST = 2
_DEFINES_A_TEST = re.compile(r"def test")


class Selection(NamedTuple):
    """The tests that one patch is run on."""

    files: list[str]
    tests: list[str]
    left_out: int
    unusable: int
    """Those that reach the change, and do not pass confined without the patch either."""
    seconds: float


class PatchHarness:
    def __init__(self, task: PatchTask, settings: Settings) -> None:
        self.task = task
        self.spending = spending(settings)
        try:
            self.suite = Suite(task.public.repository, settings)
        except InputError as error:
            raise TaskProblem(str(error).rstrip(".")) from None
        self.copy = self.suite.copy
        self.tests = self._applied(task.public.test_patch, "test patch")
        """The base's tree, with the task's own tests."""
        self.reference = self.source_of(self._applied(task.reference, "reference"))
        self.has_reference = bool(task.reference.strip())
        self.standard = {**self.reference, **self.tests}
        """The tree that says what is right."""
        self.side = "with the reference" if self.has_reference else "on the base"
        self.named = named_files(task.public.listed, self.copy, self.tests)
        self.results: dict[str, Result] = {}
        self.homes: dict[str, str] = {}
        """By test, the file that a runner finds it in."""
        self._surveyed: dict[str, float] = {}
        self._latest: Report | None = None
        self.plain_seconds = 0.0
        self.fixed: list[Result] = []
        """The named files' tests that the reference makes pass."""
        if self.named:
            self._survey_named()

    def _applied(self, diff: str, name: str) -> dict[str, File | None]:
        try:
            return self.suite.apply(diff)
        except DoesNotApply as error:
            raise TaskProblem(f"its {name} does not apply: {error}") from None

    def source_of(self, changes: Changes) -> dict[str, File | None]:
        """Without the tests and the runner's own files, which stay as the task has them."""
        runner = set(re.findall(r"[\w./-]+", self.suite.command))
        kept = (path for path in changes if path not in self.tests and path not in runner)
        return {path: changes[path] for path in kept if not layout.is_for_testing(path)}

    def _survey_named(self) -> None:
        on_base = self.suite.run(self.tests, Request(self.named))
        self.copy.keep_compiled()
        traced = self._survey(Request(self.named, trace=True))
        starting = traced.ended.seconds - _seconds(traced.results.values())
        self.plain_seconds = starting + _seconds(on_base.results.values())
        self.fixed = [r for r in traced.results.values() if r.passed and not on_base.passed(r.id)]
        if not self.has_reference:
            return
        listed = ids_by_name(self.task.public.fail_to_pass, traced.results.values())
        usable = (traced.passed(test) for tests in listed.values() for test in tests)
        if listed and not any(usable):
            name, tests = next(iter(listed.items()))
            fate = traced.fate(tests[0] if tests else name)
            raise TaskProblem(f"with the reference, {name} {fate}. {self.runner_said()}")

    def runner_said(self) -> str:
        output = self._latest.ended.output.replace(f"{self.copy.root}/", "") if self._latest else ""
        return f"The runner said: {output.strip()[-1200:] or 'nothing'}"

    def _survey(self, request: Request) -> Report:
        self._latest = report = self.suite.run(self.standard, request)
        self.copy.keep_compiled()
        self._surveyed |= dict.fromkeys(request.files, 0.0)
        known = {*self.copy.files, *self.tests}
        modules = {f"{layout.module_name(path, known)}.": path for path in request.files}
        for test, result in report.results.items():
            homes = (
                path
                for module, path in modules.items()
                if path.endswith(test.partition("::")[0]) or f".{module}" in f".{test}"
            )
            self.results[test] = result
            self.homes[test] = home = next(homes, result.file)
            self._surveyed[home] = self._surveyed.get(home, 0) + result.seconds
        return report

    @cached_property
    def test_files(self) -> dict[str, str]:
        paths = filter(layout.is_test_module, {*self.copy.files, *self.tests})
        texts = {path: self.copy.read(path, self.tests) for path in sorted(paths)}
        return {path: text for path, text in texts.items() if _DEFINES_A_TEST.search(text)}

    def nearby(self, change: SourceChange) -> list[str]:
        """The files beyond the named ones that are worth surveying, now surveyed."""
        scale = 1 if self.named else ALONE
        likely = [path for path in change.likely_files(self.test_files) if path not in self.named]
        files = likely[: self.spending.files * scale]
        left = self.spending.survey_seconds * scale - sum(self._surveyed.get(f, 0) for f in files)
        # The likeliest go first, since a runner may choose its own order.
        for part in (files[:2], files[2:]):
            new = [path for path in part if path not in self._surveyed]
            if new and left > 0:
                each = SLOW_TEST_SECONDS * scale
                request = Request(new, seconds=10 + 1.5 * left, budget=left, each=each, trace=True)
                left -= self._survey(request).ended.seconds
        return files

    @property
    def budget(self) -> float:
        """Seconds of tests for one patch, and as many of scenarios."""
        if not self.named:
            return self.spending.survey_seconds * ALONE
        return max(self.spending.least_seconds, self.spending.times_plain * self.plain_seconds)

    def select(self, change: SourceChange) -> Selection:
        files = [*self.named, *self.nearby(change)]
        order = {path: at for at, path in enumerate(files)}
        known = [r for r in self.results.values() if self.homes[r.id] in order]
        distances = {result.id: change.distance(result) for result in known}
        names = ids_by_name(self.task.public.listed, known)
        chosen = {test for tests in names.values() for test in tests} | {r.id for r in self.fixed}
        unaffected = change.only_in_old_functions
        left = self.budget
        for result in sorted(known, key=lambda r: (distances[r.id], order[self.homes[r.id]])):
            is_named = self.homes[result.id] in self.named
            if unaffected and distances[result.id]:
                left = min(left, self.spending.least_seconds)
            worthwhile = is_named or distances[result.id] < 2 or not self.named
            may_be_fixed = result.outcome == "failed" and not self.has_reference
            cost = result.seconds / TRACING_COST
            if worthwhile and (result.passed or may_be_fixed) and result.id not in chosen:
                if is_named and not distances[result.id]:
                    chosen.add(result.id)
                elif cost <= left:
                    chosen.add(result.id)
                    left -= cost
        return self._selection(files, known, chosen)

    def _selection(self, files: list[str], known: list[Result], chosen: set[str]) -> Selection:
        homes = {*self.named, *(self.homes[test] for test in chosen)}
        unusable = [r for r in known if r.outcome in ("failed", "skipped")]
        written = sum(len(_DEFINES_A_TEST.findall(text)) for text in self.test_files.values())
        seen = {test.partition("[")[0] for test in (*chosen, *(r.id for r in unusable))}
        return Selection(
            files=[path for path in files if path in homes],
            tests=sorted(chosen),
            left_out=max(0, written - len(seen)),
            unusable=len(unusable),
            seconds=self.time_limit(chosen),
        )

    def time_limit(self, tests: Iterable[str]) -> float:
        known = (self.results[test] for test in tests if test in self.results)
        return 30 + 5 * (self.plain_seconds + _seconds(known))


def _seconds(results: Iterable[Result]) -> float:
    return sum(result.seconds for result in results)
