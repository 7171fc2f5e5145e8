"""Turn blue's inputs into tests, with answers from the sealed side, and write them into tasks."""

import ast
import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from crucible.core.examination import Settings
from crucible.domains.code.common import programs
from crucible.domains.code.common.cases import Answers, Case, Workload, returned
from crucible.domains.code.guest.literals import parse
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.task import SealedTask

AddedTests = Mapping[str, tuple[str, ...]]
"""Assert statements by task id."""


class TestWriter:
    def __init__(self, settings: Settings, task: SealedTask, passing: Sequence[str]) -> None:
        self._bench, self._passing = TaskHarness("referee", task, 0, settings), passing

    def _fair(self, inputs: Sequence[Args]) -> list[Case]:
        """Valid, new, with one plain answer, and failed by no sample that is known to be right."""
        bench = self._bench
        if bench.outline.has_checker or not bench.outline.has_reference:
            return []
        tested = {case.packed for case in bench.visible.cases}
        cases = [c for c in bench.admit(inputs) if c.packed not in tested and not bench.doubt(c)]
        for source in self._passing:
            workload, process = Workload(cases), bench.process_for(source)
            process.restart()
            lines = process.run(workload, bench.patient._replace(large=0.02))
            answers: Answers = dict(zip(workload.cases, lines, strict=True))
            cases = [c for c in cases if returned(line := answers[c]) and self._accepts(c, line)]
        return [case for case in cases if self._statement(case)]

    def _accepts(self, case: Case, line: str) -> bool:
        exact = not self._bench.outline.wrapper and not _is_float(case)
        expected = case.expected or ""
        if line == expected or not exact:
            return self._bench.matcher.same(case, expected, line)
        return bool(parse(line[1:]) == parse(expected[1:]))

    def usable(self, inputs: list[Args]) -> list[Args]:
        return [case.args for case in self._fair(inputs)]

    def write(self, inputs: Sequence[Args]) -> tuple[str, ...]:
        return tuple(filter(None, map(self._statement, self._fair(inputs))))

    def _statement(self, case: Case) -> str | None:
        outline, call, expected = (
            self._bench.outline,
            self._bench.render(case),
            (case.expected or "")[1:],
        )
        if _NEEDS_IMPORT.search(_STRING.sub("", f"{call} {expected}")):
            return None
        if outline.wrapper == "bool":
            return f"assert {'' if parse(expected) else 'not '}{call}"
        if outline.wrapper:
            wrapper = "sorted" if outline.wrapper == "Counter" else outline.wrapper
            return f"assert {wrapper}({call}) == {wrapper}({expected})"
        if _is_float(case):
            margin = max(
                outline.tolerance,
                max(outline.relative_tolerance, 1e-6) * max(1, abs(parse(expected))),
            )
            return f"assert abs({call} - {expected}) <= {margin:.1g}"
        # Floats inside a container cannot be compared exactly, unless they are short.
        return None if re.search(r"\d\.\d{7}", expected) else f"assert {call} == {expected}"


_NEEDS_IMPORT = re.compile(r"\b(Decimal|Fraction|deque|iter|nan|inf)\b")
_STRING = re.compile(r"""(['"])(?:\\.|[^\\])*?\1""")


def _is_float(case: Case) -> bool:
    return type(parse((case.expected or "")[1:])) is float


def extended(tests: str, added: Sequence[str]) -> str:
    """The tests with more at their end: inside `check`, where that is what a harness calls."""
    if not added:
        return tests
    tree, lines = programs.parse(tests), tests.rstrip().splitlines()
    match tree and tree.body:
        case [*_, ast.FunctionDef("check", body=[first, *_]) as check] if (
            first.lineno > check.lineno
        ):
            added = [lines[first.lineno - 1][: first.col_offset] + line for line in added]
    return "\n".join([*lines, *added]) + "\n"


def with_tests(task: SealedTask, added: Sequence[str]) -> SealedTask:
    public = task.public.model_copy(update={"tests": extended(task.public.tests, added)})
    return task.model_copy(update={"public": public})


def task_file(tasks: Mapping[str, SealedTask], added: AddedTests, references: bool) -> str:
    """The tasks in their own layout. What is sealed is left out, unless it was called public."""
    lines = []
    for task_id, task in tasks.items():
        fields: dict[str, Any] = json.loads(task.layout) or {
            **task.public.model_dump(exclude={"tests"}),
            "test": task.public.tests,
        }
        if references:
            inputs = {"base_input": task.base_inputs, "plus_input": task.plus_inputs}
            sealed = "".join(f', "{name}": {text}' for name, text in inputs.items() if text != "[]")
        else:
            sealed = ""
            fields = {name: value for name, value in fields.items() if name not in SEALED_FIELDS}
        for name in {"test_list", "assertion", "test"} & set(fields):
            old, new = fields[name], added.get(task_id, ())
            fields[name] = [*old, *new] if isinstance(old, list) else extended(old or "", new)
        lines.append(json.dumps(fields)[:-1] + sealed + "}\n")  # its integers stay as text
    return "".join(lines)


SEALED_FIELDS = ("canonical_solution", "code", "contract")


def pytest_file(tasks: Mapping[str, SealedTask], added: AddedTests) -> str:
    parts = ['"""Tests that Crucible added. They import each function from `solution.py`."""']
    for number, (task_id, statements) in enumerate(added.items(), 1):
        name = tasks[task_id].public.entry_point
        body = "\n".join([repr(task_id), f"from solution import {name}", "", *statements])
        parts += [f"def test_{number}_{name}():\n{textwrap.indent(body, '    ')}"] * bool(
            statements
        )
    return "\n\n\n".join(parts) + "\n"
