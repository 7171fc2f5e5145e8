"""The guest that holds one solution. It is given inputs, and never an answer."""

import ast
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from crucible.domains.code.guest import calls, probes
from crucible.domains.code.guest.branches import BranchSearch
from crucible.domains.code.guest.conditions import Watch
from crucible.domains.code.guest.hidden_triggers import trigger_lines
from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.repeating import calls_until_change
from crucible.sandbox.warm import emit

_loaded = SimpleNamespace()


def load(preamble: str, source: str, entry_point: str) -> None:
    try:
        _loaded.source = source
        _loaded.entry_point = entry_point
        _loaded.preamble = compile(preamble, "<prompt>", "exec")
        _loaded.code = compile(source, "<solution>", "exec")
        _loaded.function = _execute(_loaded.code)
    except BaseException as error:
        emit(calls.explain(error))
    else:
        emit(calls.RETURNED)


def _execute(code: CodeType, **names: Any) -> Callable[..., Any]:
    random.seed(0)
    module = sys.modules["solution"] = ModuleType("solution")
    vars(module).update(names)
    exec(_loaded.preamble, vars(module))
    exec(code, vars(module))
    if not callable(function := getattr(module, _loaded.entry_point, None)):
        raise NameError(f"the solution defines no function {_loaded.entry_point!r}")
    return function  # type: ignore[no-any-return]


def run(groups: list[calls.Group], observed: str, reload: bool) -> None:
    if reload:
        _loaded.function = _execute(_loaded.code)
    calls.run_groups(_loaded.function, groups, observed)


def evaluate(expression: str) -> None:
    calls.evaluate(expression, vars(sys.modules["solution"]))


def repeat(packed: calls.Packed) -> None:
    with suppress(BaseException):
        function = _execute(_loaded.code)
        emit(str(calls_until_change(function, sys.modules["solution"], packed)))


def suggest(inputs: list[calls.Packed], seed: int) -> None:
    """Emit its constants, its trigger lines, then inputs that take ways which `inputs` do not."""
    tree = ast.parse(_loaded.source)
    constants = probes.constants_of(_loaded.code, probes.computed_constants(tree))
    try:
        with_values = probes.has_key(_loaded.source, constants)
        code, sites = probes.instrument(tree, with_values=with_values)
        watch = Watch(sites)
        function = _execute(code, **{probes.PROBE: watch.probe})
    except Exception:
        emit(describe(constants))
        return
    search = BranchSearch(function, watch, random.Random(seed))
    found = search.run(inputs)
    triggers = trigger_lines(watch, partial(search.answers, inputs), constants)
    for value in (constants, list(islice(triggers, 1)), *found):
        emit(describe(value))
