"""Calls as Python text, both ways: witnesses, red's evidence and the judge's hints."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from crucible.domains.code.common import programs
from crucible.domains.code.guest.literals import describe, is_plain, parse_node
from crucible.domains.code.guest.scenarios import SEEN, parameter
from crucible.domains.code.guest.trees import Args

LONG = 200
MAX_PERIOD = 40
MAX_ITEMS = 2_000_000
"""That a text may ask for by repetition. It bounds our memory, and is no threat model."""


def write_call(name: str, args: Args) -> str:
    return f"{name}({', '.join(map(_write, args))})"


def write_run(text: str) -> str:
    """For a program that is saved as `solution.py`."""
    command = "['python3', 'solution.py']"
    return (
        f"__import__('subprocess').check_output({command}, input={_write(text)}, text=True).strip()"
    )


def write_script(script: str, args: Args) -> str:
    """A scenario with its values filled in, as an expression that gives what it observes."""
    values = {parameter(index): describe(value) for index, value in enumerate(args)}
    filled = re.sub(r"\b_arg\d+_\b", lambda name: values[name[0]], script)
    if "\n" not in filled and filled.startswith(f"{SEEN} = "):
        return filled.removeprefix(f"{SEEN} = ")
    return write_statements(
        f"{SEEN} = []\n{filled}" if f"{SEEN}.append(" in filled else filled, SEEN
    )


def write_statements(statements: str, then: str) -> str:
    quoted = repr(statements) if '"""' in statements else f'r"""\n{statements}\n"""'
    return f"exec({quoted}, globals()) or {then}"


def _write(value: Any) -> str:
    """A long run at the start of a text or a list is written as a repetition."""
    if type(value) in (str, list) and len(value) > LONG:
        for period in range(1, MAX_PERIOD):
            head = value[:period]
            differing = (
                at for at in range(0, len(value), period) if value[at : at + period] != head
            )
            end = next(differing, len(value))
            if end > len(value) / 2 and describe(value[:end]) == describe(head * (end // period)):
                return f"{_repeated(head, end // period)} + {describe(value[end:])}"
    return describe(value)


def _repeated(head: Any, times: int) -> str:
    if all(type(item) in (int, float, str, bool) for item in head):
        return f"{describe(head)} * {times}"
    return f"[item for _ in range({times}) for item in {describe(head)}]"  # no two are one object


def in_turn(calls: Sequence[str]) -> str:
    """An expression that makes the calls in order, and gives the last one's result."""
    if len(calls) == 1:
        return calls[0]
    if len(set(calls)) == 1:
        return f"[{calls[0]} for _ in range({len(calls)})][-1]"
    return f"[{', '.join(calls)}][-1]"


def read_calls(text: str, name: str) -> list[Args]:
    """The arguments of each call, or none if the text is anything else. Nothing in it is run."""
    tree = programs.parse(text.strip().strip("`"))
    match tree and tree.body:
        case [ast.Expr(ast.Subscript(ast.List(items)))]:
            return [args for item in items for args in _arguments(item, name)]
        case [ast.Expr(ast.Subscript(ast.ListComp(call, [ast.comprehension(iter=times)])))]:
            match times:
                case ast.Call(args=[ast.Constant(int(count))]) if count <= MAX_ITEMS:
                    return _arguments(call, name) * count
        case [ast.Expr(ast.Compare(call)) | ast.Assert(ast.Compare(call)) | ast.Expr(call)]:
            return _arguments(call, name)
    return []


def _arguments(node: ast.expr, name: str) -> list[Args]:
    match node:
        case ast.Call(ast.Name(called) | ast.Attribute(attr=called), given, []) if called == name:
            args = tuple(map(_read, given))
            return [args] if is_plain(describe(args)) else []
    return []


def _read(node: ast.expr) -> Any:
    match node:
        case ast.BinOp(ast.BinOp(head, ast.Mult(), times), ast.Add(), rest):
            pass
        case ast.BinOp(ast.ListComp(_, [outer, ast.comprehension(iter=head)]), ast.Add(), rest):
            times = next(iter(getattr(outer.iter, "args", ())), node)
        case _:
            return parse_node(node)
    start, count, end = map(parse_node, (head, times, rest))
    fits = type(start) is type(end) in (str, list) and type(count) is int
    return (
        start * count + end
        if fits and len(describe(start)) * count < 10 * MAX_ITEMS
        else parse_node(node)
    )
