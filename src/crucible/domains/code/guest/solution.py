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

from crucible.domains.code.guest import calls
from crucible.domains.code.guest.branches import BranchSearch
from crucible.domains.code.guest.conditions import Watch
from crucible.domains.code.guest.hidden_triggers import sleeping_lines
from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.probes import (
    PROBE,
    computed_constants,
    constants_of,
    has_key,
    instrument,
)
from crucible.domains.code.guest.repeating import calls_until_change
from crucible.sandbox.warm import emit

_loaded = SimpleNamespace()


def load(preamble: str, source: str, entry_point: str) -> None:
    try:
        _loaded.source, _loaded.entry_point = source, entry_point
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


def endure(packed: calls.Packed) -> None:
    with suppress(BaseException):
        function = _execute(_loaded.code)
        emit(str(calls_until_change(function, sys.modules["solution"], packed)))


def suggest(inputs: list[calls.Packed], seed: int) -> None:
    """Emit its constants, its sleeping lines, then inputs that take ways which `inputs` do not."""
    tree = ast.parse(_loaded.source)
    constants = constants_of(_loaded.code, computed_constants(tree))
    try:
        code, sites = instrument(tree, with_values=has_key(_loaded.source, constants))
        watch = Watch(sites)
        search = BranchSearch(_execute(code, **{PROBE: watch.probe}), watch, random.Random(seed))
    except Exception:
        emit(describe(constants))
        return
    found = search.run(inputs)
    sleepers = sleeping_lines(watch, partial(search.answers, inputs), constants)
    for value in (constants, list(islice(sleepers, 1)), *found):
        emit(describe(value))
