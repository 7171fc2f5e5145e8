"""Read tasks from HumanEval, EvalPlus and MBPP files, or from a Python spec module."""

import ast
import builtins
import json
import logging
import sys
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.code.common import programs
from crucible.domains.code.common.task import PublicTask, SpecProblem
from crucible.domains.code.spec.process import list_module_tasks
from crucible.domains.code.spec.task import SealedTask
from crucible.io.files import Row, clean, read_rows, read_text

_log = logging.getLogger(__name__)
_EXPORTED = {
    *("task_id", "prompt", "text", "entry_point", "atol", "canonical_solution", "code", "contract"),
    *("test", "assertion", "test_list", "test_imports", "test_setup_code"),
}


def read_tasks(path: Path, settings: Settings) -> dict[str, SealedTask]:
    if path.suffix.lower() == ".py":
        return _read_module(path, settings)
    tasks: dict[str, SealedTask] = {}
    problems = []
    for row in read_rows(path):
        try:
            task = _task(row)
        except ValueError as error:
            problems.append(f"{row.place} is not a task: {error}.")
            continue
        task_id = task.public.task_id
        if tasks.setdefault(task_id, task) != task:
            raise InputError(f"{row.place} is a second task with the id {task_id!r}: rename one.")
    if not tasks:
        raise InputError(problems[0] if problems else f"{path} holds no tasks: add one.")
    for problem in problems[:10]:
        _log.warning("%s It is left out.", problem)
    return tasks


def _read_module(path: Path, settings: Settings) -> dict[str, SealedTask]:
    source = read_text(path)
    try:
        declared = list_module_tasks(source, settings)
        tasks = [SealedTask(**fields, module=source) for fields in declared]
    except SpecProblem as problem:
        place = f"{path} line {problem.line}" if problem.line else path
        raise InputError(
            f"{place} failed with {problem}: mend it, and note that a spec runs in the sandbox, "
            "where it can import installed libraries but open none of your files."
        ) from None
    except ValidationError as error:
        flaw = f"has a task whose `{error.errors()[0]['loc'][-1]}` is not a string"
        raise InputError(f"{path} {flaw}: make it one.") from None
    if not tasks:
        raise InputError(f"{path} declares no task: assign a crucible.CodeTask(...) to a name.")
    return {task.public.task_id: task for task in tasks}


def _task(row: Row) -> SealedTask:
    fields = row.fields
    if row.problem:
        raise ValueError(row.problem)
    if type(fields.get("task_id")) not in (str, int):
        raise ValueError("it needs a `task_id`")
    prompt = _text(fields, "prompt") or _text(fields, "text")
    reference = _text(fields, "canonical_solution") or _text(fields, "code")
    checks = _text(fields, "test_list") or _text(fields, "assertion") or _text(fields, "test")
    setup = (_text(fields, "test_imports"), _text(fields, "test_setup_code"))
    entry_point = _text(fields, "entry_point").strip()
    entry_point = entry_point or _tested_function(checks, reference or prompt)
    if not entry_point.isidentifier():
        is_sample = "solution" in fields or "completion" in fields
        swapped = "; it looks like a sample, so check --tasks" if is_sample else ""
        raise ValueError(f"it needs an `entry_point`, the name of the function to test{swapped}")
    try:
        atol = float(fields.get("atol") or 0)
    except (TypeError, ValueError):
        raise ValueError("its `atol` must be a number") from None
    return SealedTask(
        public=PublicTask(
            task_id=clean(str(fields["task_id"]).strip()),
            prompt=prompt,
            entry_point=entry_point,
            tests="\n".join(filter(None, (*setup, checks))),
        ),
        reference=programs.assemble(reference, prompt, entry_point) if reference.strip() else "",
        contract=_text(fields, "contract"),
        atol=atol,
        hidden_test=_text(fields, "hidden_test"),
        checker=_text(fields, "checker"),
        base_inputs=_inputs(fields, "base_input"),
        plus_inputs=_inputs(fields, "plus_input"),
        layout=json.dumps({name: fields[name] for name in fields if name in _EXPORTED}),
    )


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name) or ""
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError(f"its `{name}` must be text")
    return clean("\n".join(parts))


def _inputs(fields: dict[str, Any], name: str) -> str:
    inputs = fields.get(name) or []
    if not isinstance(inputs, list) or not all(isinstance(args, list) for args in inputs):
        raise ValueError(f"its `{name}` must be a list of argument lists")
    before = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)  # its integers may be of any length
    try:
        return json.dumps(inputs)
    finally:
        sys.set_int_max_str_digits(before)


def _tested_function(tests: str, source: str) -> str:
    """MBPP names no entry point: it is the outermost function that the tests call."""
    tree = programs.parse(tests) or ast.Module([], [])
    called = [
        node.func.id
        for statement in tree.body
        if isinstance(statement, ast.Assert)
        for node in ast.walk(statement)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    ]
    defined = [name for name in called if programs.defines(source, name)]
    return next(iter(defined or [name for name in called if not hasattr(builtins, name)]), "")
