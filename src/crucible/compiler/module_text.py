"""Compiled coding tasks as a spec module that a person can read and edit."""

from collections.abc import Iterator, Sequence

from crucible.compiler.code import CodeSpec
from crucible.compiler.drafted_code import SINGLE, expression_of, reference_of
from crucible.compiler.results import Compiled, Obligation, comment
from crucible.domains.code.guest.drafts import PRELUDE

_HEAD = '''"""Written by `crucible compile`. Read it, mend it, and give it to `--tasks`.

What is listed in `unaccepted` only votes. To accept it, delete its name there.
"""
'''


def module_text(tasks: Sequence[tuple[CodeSpec, Compiled]]) -> str:
    drafted = any(spec.drafted or spec.strategies for spec, _ in tasks)
    imports = (
        [*PRELUDE, "from crucible import CodeTask, Relation"]
        if drafted
        else ["from crucible import CodeTask"]
    )
    bodies = ("\n".join(_task(spec, compiled, n)) for n, (spec, compiled) in enumerate(tasks, 1))
    return "\n".join([_HEAD, *imports]) + "\n\n" + "\n\n".join(bodies) + "\n"


def _source(obligation: Obligation) -> str:
    return comment(
        f"From: {obligation.quote}" + f" (Tried: {obligation.note}.)" * bool(obligation.note)
    )


def _lines(text: str) -> list[str]:
    return [repr(line) for line in text.splitlines(keepends=True)] or ["''"]


def _block(opening: str, lines: Sequence[str], closing: str) -> list[str]:
    return [opening, *(f"    {line}" for line in lines), closing] if lines else []


def _task(spec: CodeSpec, compiled: Compiled, number: int) -> Iterator[str]:
    fields = [f"entry_point={spec.entry_point!r},"]
    fields += [f"task_id={spec.task_id!r},"] * (spec.task_id != spec.entry_point)
    fields += _block("prompt=(", _lines(spec.prompt), "),")
    tests = [line for each in spec.tests for line in (_source(each), repr(each.check + "\n"))]
    fields += _block("tests=(", tests, "),")
    if spec.returns:
        fields += [_source(spec.returns), f"returns={spec.returns.check!r},"]
    if spec.strategies:
        fields += [_source(spec.strategies), f"strategies={spec.strategies.check},"]
    named: dict[str, list[str]] = {"invariant": [], "relation": []}
    for draft, obligation in spec.drafted:
        if draft.kind == "reference":
            yield f"{reference_of(draft, spec.entry_point, maker := f'reference_{number}')}\n"
            fields += [_source(obligation), f"reference={maker}(),"]
        elif draft.kind in SINGLE:
            fields += [_source(obligation), f"{draft.kind}={expression_of(draft)},"]
        else:
            named[draft.kind] += [_source(obligation), f"{draft.name!r}: {expression_of(draft)},"]
    for kind, lines in named.items():
        fields += _block(f"{kind}s={{", lines, "},")
    unaccepted = ["strategies"] * bool(spec.strategies)
    unaccepted += (draft.kind if draft.kind in SINGLE else draft.name for draft, _ in spec.drafted)
    fields += _block("unaccepted=[", [f"{name!r}," for name in unaccepted], "],")
    yield from compiled.shortfalls()
    yield from _block(f"task_{number} = CodeTask(", fields, ")")
