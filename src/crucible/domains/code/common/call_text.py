"""Calls as Python text, both ways: witnesses, red's evidence and the judge's hints."""

import ast
from collections.abc import Sequence

from crucible.domains.code.common import programs
from crucible.domains.code.guest.literals import describe, is_plain, parse_node
from crucible.domains.code.guest.trees import Args

MAX_CALLS = 20_000


def write_call(name: str, args: Args) -> str:
    return f"{name}({', '.join(map(describe, args))})"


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
                case ast.Call(args=[ast.Constant(int(count))]) if count <= MAX_CALLS:
                    return _arguments(call, name) * count
        case [ast.Expr(ast.Compare(call)) | ast.Assert(ast.Compare(call)) | ast.Expr(call)]:
            return _arguments(call, name)
    return []


def _arguments(node: ast.expr, name: str) -> list[Args]:
    match node:
        case ast.Call(ast.Name(called), given, []) if called == name:
            args = tuple(map(parse_node, given))
            return [args] if is_plain(describe(args)) else []
    return []
