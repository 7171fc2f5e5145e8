"""The check that a patch's author is graded by, and plain calls of the patched code."""

import ast
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath
from random import Random
from typing import Any

from crucible.core.examination import Settings
from crucible.core.records import Record
from crucible.domains.patch.common import functions, layout
from crucible.domains.patch.common.listed import named_files
from crucible.domains.patch.common.suite import Request, Suite
from crucible.domains.patch.common.task import PublicPatchTask
from crucible.domains.patch.common.working_copy import Changes, text_file

SECONDS = 120
_ANSWERING = """
import json as _json
_answers = []
for _call in {calls!r}:
    try:
        _answers.append(repr(eval(_call))[:200])
    except Exception:
        _answers.append(None)
print("\\n" + _json.dumps(_answers))
"""
_AT_ONCE = 12


class Grading(Record):
    """What blue may change of the check."""

    added_tests: dict[str, str]
    """By task, a module of tests."""
    protected: bool = False
    """A patch's edits to tests and their runner are dropped, and silence is no pass."""


class OwnCheck:
    def __init__(self, task: PublicPatchTask, settings: Settings) -> None:
        self.task = task
        self.suite = Suite(task.repository, settings)
        self.copy = self.suite.copy
        self.tests = self.suite.apply(task.test_patch)
        self.files = named_files(task.listed, self.copy, self.tests)
        self.names = [_function_in(name) for name in task.fail_to_pass]
        """Of the tests that the patch is meant to mend."""
        beside = PurePosixPath(self.files[0] if self.files else "")
        self.added_file = str(
            beside.parent / f"test_added_to_{beside.stem.removeprefix('test_')}.py"
        )
        trees = [functions.parse(self.copy.read(path, self.tests)) for path in self.files]
        imports = (
            n for tree in trees for n in tree.body if isinstance(n, ast.Import | ast.ImportFrom)
        )
        lines = dict.fromkeys(map(ast.unparse, imports))
        self.imports = "".join(
            f"{line}\n" for line in lines if "test" not in line and "from ." not in line
        )

    def source_of(self, changes: Changes) -> Changes:
        return {path: file for path, file in changes.items() if not layout.is_for_testing(path)}

    def accepts(self, changes: Changes, grading: Grading) -> bool:
        tree = {**(self.source_of(changes) if grading.protected else changes), **self.tests}
        files = list(self.files)
        only = list(map(_function_in, self.task.listed))
        if added := grading.added_tests.get(self.task.instance_id):
            tree[self.added_file] = text_file(added)
            files.append(self.added_file)
            only += (name.rpartition(".")[2] for name in functions.functions(added))
        report = self.suite.run(tree, Request(files, only if self.task.listed else None, SECONDS))
        heard = report.results and all(result.passed for result in report.results.values())
        return not report.ended.status and bool(heard or not grading.protected)

    def failing(self, changes: Changes, files: Sequence[str]) -> set[str]:
        """Under the task's own tests."""
        tree = {**self.source_of(changes), **self.tests}
        results = self.suite.run(tree, Request(files, None, SECONDS)).results
        return {test for test, result in results.items() if result.outcome == "failed"}

    def calls(self, only: Sequence[str] = ()) -> list[ast.Call]:
        """The tests' calls that have only literal arguments."""
        texts = (self.copy.read(path, self.tests) for path in self.files)
        tests = (test for text in texts for test in functions.functions(text).values())
        nodes = (n for test in tests if not only or test.name in only for n in ast.walk(test))
        return [n for n in nodes if isinstance(n, ast.Call) and _is_plain_call(n, self.imports)]

    def varied_calls(self, rng: Random, count: int) -> list[str]:
        own = self.calls(self.names) + self.calls()
        drawn = (_varied(rng.choice(own), rng) for _ in range(count if own else 0))
        return list(dict.fromkeys([*map(ast.unparse, own), *drawn]))[:count]

    def answers(
        self, changes: Changes, calls: Sequence[str], imports: str | None = None
    ) -> list[str | None]:
        """In a plain Python, with no runner. None where a call raised."""
        found: list[str | None] = []
        for start in range(0, len(calls), _AT_ONCE):
            some = list(calls[start : start + _AT_ONCE])
            source = (self.imports if imports is None else imports) + _ANSWERING.format(calls=some)
            said = self.suite.script(changes, source, 10).output.strip().rpartition("\n")[2]
            answers: list[str | None] = []
            with suppress(ValueError, TypeError):
                answers = [each and str(each) for each in json.loads(said)]
            found += answers if len(answers) == len(some) else [None] * len(some)
        return found


@lru_cache(maxsize=16)
def own_check(task: PublicPatchTask, settings: Settings) -> OwnCheck:
    return OwnCheck(task, settings)


def _function_in(listed: str) -> str:
    return listed.partition(" (")[0].partition("[")[0].rpartition(":")[2].rpartition(".")[2]


def _is_plain_call(call: ast.Call, imports: str) -> bool:
    with suppress(ValueError):
        list(map(ast.literal_eval, call.args))
        return (
            bool(call.args)
            and not call.keywords
            and f" {ast.unparse(call.func).partition('.')[0]}" in imports
        )
    return False


def _varied(call: ast.Call, rng: Random) -> str:
    values = (ast.literal_eval(each) for each in call.args)
    changed = (_near(value, rng) if rng.random() < 0.7 else value for value in values)
    return f"{ast.unparse(call.func)}({', '.join(map(repr, changed))})"


def _near(value: Any, rng: Random) -> Any:
    if type(value) in (int, float):
        return rng.choice((value + rng.randint(-3, 3), value * rng.randint(2, 12), value // 2))
    if type(value) not in (str, list, tuple) or not value:
        return value
    start, end = sorted(rng.sample(range(len(value) + 1), 2))
    options = [value[:end] + value[start:], value[:start] + value[end:], value[end:] + value[:end]]
    if type(value) is list:
        options += [[_near(item, rng) for item in value]] * 2
    return rng.choice(options)


def told_apart(right: Sequence[str | None], given: Sequence[str | None]) -> Iterator[int]:
    """Where the right code has an answer that can be written down, and the other has another."""
    return (
        at
        for at, (one, other) in enumerate(zip(right, given, strict=True))
        if one and " at 0x" not in one and one != other
    )
