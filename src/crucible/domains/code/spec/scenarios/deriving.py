"""A task's scenarios besides the call of its entry point, each as a task of its own."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from crucible.domains.code.common import programs
from crucible.domains.code.common.task import StatedCase
from crucible.domains.code.guest.as_written import parse_tests
from crucible.domains.code.guest.literals import describe, parse
from crucible.domains.code.guest.reading import definition
from crucible.domains.code.guest.scenarios import SEEN, parameter
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.scenarios import names
from crucible.domains.code.spec.scenarios.lifting import Lifter
from crucible.domains.code.spec.scenarios.looks import Looks, called_name, literal, variables
from crucible.domains.code.spec.scenarios.units import Body, units_of
from crucible.domains.code.spec.task import SealedTask

MAX_VARIED = 8
"""Scenarios of one task. Further visible tests only run as they are written."""
_NOTHING = ast.Module([], [])


class Scenario(NamedTuple):
    script: str
    case: StatedCase
    tolerance: float = 0.0


@dataclass
class _Collected:
    visible: list[StatedCase] = field(default_factory=list)
    hidden: list[StatedCase] = field(default_factory=list)
    tolerance: float = 0.0


def complete(task: SealedTask) -> SealedTask:
    """With what its tests imply: the modules that they use, and the exceptions that they expect."""
    if task.module:
        return task
    public = task.public
    both = f"{public.tests}\n{task.hidden_test}"
    imports = names.missing_imports(both, public.setup, public.entry_point)
    raises = (
        names.expected_exceptions(programs.parse(both) or _NOTHING)
        if "aises" in both or "except" in both
        else ()
    )
    public = public.model_copy(update={"setup": imports + public.setup})
    return task.model_copy(update={"public": public, "raises": raises})


def from_tests(task: SealedTask, source: str, preamble: str) -> list[Scenario | None]:
    """One for each test, or None where there can be none."""
    tests = parse_tests(source) if programs.parse(source) else _NOTHING
    solution = {task.public.owner or task.public.entry_point, *names.free_names(tests, preamble)}
    solution -= {"candidate"}
    known = (
        programs.parse(code) or _NOTHING for code in (task.reference, preamble, task.public.prompt)
    )
    defined = {
        n.name
        for tree in known
        for n in ast.walk(tree)
        if isinstance(n, ast.FunctionDef | ast.ClassDef)
    }
    takers = solution | defined | {task.public.entry_point}
    units = units_of(tests, task.public.callee)
    return [_scenario(unit, solution, takers) if unit else None for unit in units]


def _scenario(unit: Body, solution: set[str], takers: set[str]) -> Scenario | None:
    looks = Looks(unit, solution)
    body = looks.script(unit)
    if not looks.expected or not any(variables(node) & solution for node in body):
        return None
    lifter = Lifter(body, takers)
    lines = [ast.unparse(ast.fix_missing_locations(lifter.visit(node))) for node in body]
    answer = None if None in looks.expected else f"[{', '.join(map(str, looks.expected))}]"
    if len(looks.expected) == 1 and lines[-1].startswith(f"{SEEN}.append("):
        lines[-1] = f"{SEEN} = {lines[-1].removeprefix(f'{SEEN}.append(')[:-1]}"
        answer = looks.expected[0]
    case = StatedCase(arguments=tuple(lifter.values), answer=answer)
    return Scenario("\n".join(lines), case, looks.tolerance)


def from_signature(task: SealedTask, examples: list[Args]) -> Iterator[Scenario]:
    """What one call by position cannot vary: the number of arguments, and a switch's default."""
    name = task.public.entry_point
    source = task.reference
    if not ("*" in source or "True" in source or "False" in source):
        return
    function = definition(programs.parse(source), name)
    if not function:
        return
    given = function.args
    if given.vararg and not given.args:
        for args in examples:
            case = StatedCase(arguments=(describe(list(args)),))
            yield Scenario(f"{SEEN} = {name}(*{parameter(0)})", case)
    optional = list(zip(given.args[::-1], given.defaults[::-1], strict=False))
    for argument, default in (*optional, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
        if not isinstance(default, ast.Constant) or type(default.value) is not bool:
            continue
        if argument.arg not in task.public.prompt:
            continue
        position = given.args.index(argument) if argument in given.args else len(given.args)
        for args in (args for args in examples if len(args) <= position):
            passed = [*map(parameter, range(len(args))), f"{argument.arg}={not default.value}"]
            case = StatedCase(arguments=tuple(map(describe, args)))
            yield Scenario(f"{SEEN} = {name}({', '.join(passed)})", case)


def from_methods(task: SealedTask) -> Iterator[Scenario]:
    """For a class: any sequence of the calls that its tests make on one instance."""
    name = task.public.entry_point
    classes = (programs.parse(task.reference) or _NOTHING).body
    owner = next((n for n in classes if isinstance(n, ast.ClassDef) and n.name == name), None)
    if not owner:
        return
    methods = {n.name for n in owner.body if isinstance(n, ast.FunctionDef)}
    tests = programs.parse(f"{task.public.tests}\n{task.hidden_test}") or _NOTHING
    ignored = {called_name(n.value) for n in ast.walk(tests) if isinstance(n, ast.Expr)}
    made = None
    sequences = []
    for unit in filter(None, units_of(tests, name)):
        calls = [
            n for each in unit for n in ast.walk(each) if isinstance(n, ast.Call) and not n.keywords
        ]
        plain = [(called_name(c), literal(ast.Tuple(c.args, ast.Load()))) for c in calls]
        made = made or next((args for called, args in plain if called == name), None)
        sequences.append(
            [{called: parse(args)} for called, args in plain if called in methods and args]
        )
    if made and any(sequences):
        script = _SEQUENCE.format(name=name, made=made, ignored=sorted(ignored & methods))
        every = [step for steps in sequences for step in steps][:30]
        for steps in (*filter(None, sequences), every + every):
            yield Scenario(script, StatedCase(arguments=(describe(steps),)))


_SEQUENCE = f"""\
subject = {{name}}(*{{made}})
for step in {parameter(0)}:
    for method, args in step.items():
        result = getattr(subject, method)(*args)
        {SEEN}.append(None if method in {{ignored}} else result)"""


def as_tasks(task: SealedTask, visible: list[Scenario], hidden: list[Scenario]) -> list[SealedTask]:
    """Tests that differ only in their values are one scenario."""
    collected: dict[str, _Collected] = {}
    for scenario in (*hidden, *visible):
        if scenario in hidden or scenario.script in collected or len(collected) < MAX_VARIED:
            each = collected.setdefault(scenario.script, _Collected())
            (each.hidden if scenario in hidden else each.visible).append(scenario.case)
            each.tolerance = max(each.tolerance, scenario.tolerance)
    no_calls = {
        "hidden_test": "",
        "contract": "",
        "checker": "",
        "base_inputs": "[]",
        "plus_inputs": "[]",
    }
    return [
        task.model_copy(
            update={
                **no_calls,
                "public": task.public.model_copy(
                    update={"tests": "", "cases": tuple(each.visible)}
                ),
                "hidden_cases": tuple(each.hidden),
                "script": script,
                "atol": max(task.atol, each.tolerance),
            }
        )
        for script, each in collected.items()
    ]
