"""What a task's own text says: its signature, its examples, and how it compares answers."""

import ast
import doctest
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crucible.domains.code.guest.literals import describe, is_plain, parse


def try_parse(source: str) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


def parse_stub(prompt: str) -> ast.Module | None:
    """A prompt that is code, even if it stops after the `def` line."""
    tree = try_parse(prompt) or try_parse(prompt.rstrip() + "\n    pass")
    code = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
    return tree if tree and any(isinstance(node, code) for node in tree.body) else None


def definition(tree: ast.Module | None, name: str) -> ast.FunctionDef | None:
    found = [n for n in (tree.body if tree else []) if isinstance(n, ast.FunctionDef)]
    return next((node for node in reversed(found) if node.name == name), None)


def preamble(prompt: str, entry_point: str) -> str:
    """The prompt's imports and helpers, which a solution may rely on."""
    tree = parse_stub(prompt)
    stub = definition(tree, entry_point)
    return "\n".join(ast.unparse(node) for node in (tree.body if tree else []) if node is not stub)


def parse_contract(contract: str) -> ast.Module:
    flush_left = "\n".join(line.strip() for line in contract.splitlines())
    return try_parse(textwrap.dedent(contract)) or ast.parse(flush_left, "the contract")


def _is_call(node: ast.AST, entry_point: str) -> bool:
    names = (entry_point, "candidate")
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in names


def prompt_examples(prompt: str, entry_point: str) -> Iterator[str]:
    """The arguments of each call with literal arguments, wherever the prompt shows one."""
    for start in re.finditer(rf"(?<!def )\b{re.escape(entry_point)}\(", prompt):
        rest = prompt[start.end() : start.end() + 1000]
        for end in re.finditer(r"\)", rest):
            if try_parse(text := f"({rest[: end.start()].rstrip(', ')},)"):
                if is_plain(args := describe(parse(text))):
                    yield args
                break


def prompt_asserts(prompt: str) -> ast.Module:
    lines = [line.strip() for line in prompt.splitlines() if line.strip().startswith("assert ")]
    with suppress(ValueError):
        for example in doctest.DocTestParser().get_examples(prompt):
            lines.append(
                f"assert {example.source.split('#')[0].strip()} == ({example.want.strip()})"
            )
    return ast.Module([node for line in lines for node in getattr(try_parse(line), "body", [])], [])


def works_in_place(tests: ast.Module, entry_point: str) -> bool:
    """Whether the tests always drop the function's result, and so must look at its arguments."""
    made = [node for node in ast.walk(tests) if _is_call(node, entry_point)]
    dropped = [n for n in ast.walk(tests) if isinstance(n, ast.Expr) and n.value in made]
    return 0 < len(made) == len(dropped) and any(isinstance(n, ast.Assert) for n in ast.walk(tests))


def leniency(tests: ast.Module, entry_point: str) -> dict[str, Any]:
    """How the asserts loosen equality: the call's `wrapper`, and a `tolerance`."""
    wrappers, tolerances, exact, asserts, truthy = set(), [0.0], False, 0, 0
    for node in ast.walk(tests):
        if not isinstance(node, ast.Assert):
            continue
        if not any(_is_call(inner, entry_point) for inner in ast.walk(node)):
            continue
        asserts += 1
        match node.test:
            case ast.Compare(ast.Call(ast.Name(name), [call]), [ast.Eq()]) if _is_call(
                call, entry_point
            ):
                wrappers.add(name)
            case ast.Compare(call, [ast.Eq()], [ast.List([_, _, *_]) | ast.Tuple([_, _, *_])]):
                exact |= _is_call(call, entry_point)
            case ast.UnaryOp(ast.Not(), call) | call:
                truthy += _is_call(call, entry_point)
        tolerances += _tolerances(node.test)
    # One test that pins the order shows that order matters, whatever the others do.
    known = [] if exact else ["set", "sorted", "Counter", "list", "tuple"]
    wrapper = "bool" if 0 < truthy == asserts else next((w for w in known if w in wrappers), None)
    return {"wrapper": wrapper, "tolerance": max(tolerances)}


def _tolerances(test: ast.expr) -> Iterator[float]:
    for node in ast.walk(test):
        match node:
            case ast.Compare(ast.Call(call), [ast.Lt() | ast.LtE()], [ast.Constant(float(bound))]):
                if ast.unparse(call).endswith("abs"):
                    yield bound
            case ast.Call(ast.Name("round"), [_, ast.Constant(int(digits))]) if 0 < digits < 20:
                yield 10.0**-digits / 2
            case ast.keyword("rel_tol" | "abs_tol" | "atol" | "rtol", ast.Constant(float(bound))):
                yield bound


def residual_checker(tests: ast.Module, entry_point: str) -> str | None:
    """Source of a checker, if the tests only ever ask that an answer solve an equation.

    That is: `answer = candidate(xs)`, then `assert abs(residual(xs, answer)) < tolerance`.
    """
    asserts = [node for node in ast.walk(tests) if isinstance(node, ast.Assert)]
    if len(asserts) != 1 or not (
        any(_tolerances(test := asserts[0].test)) or "isclose" in ast.unparse(test)
    ):
        return None
    for node in ast.walk(tests):
        match node:
            case ast.Assign([ast.Name(result)], ast.Call(args=args) as call) if _is_call(
                call, entry_point
            ):
                names = [re.sub(r"^[\w.]+\((\w+)\)$", r"\1", ast.unparse(arg)) for arg in args]
                if all(name.isidentifier() for name in names):
                    return f"lambda {', '.join([result, *names])}: {ast.unparse(test)}"
    return None


_HINTED: dict[str, list[Any]] = {
    "int": [3, 0, -2, 12],
    "float": [1.5, 0.0, -2.25, 10.0],
    "str": ["abc", "", "Hello world", "a1 b2"],
    "bool": [True, False],
    "bytes": [b"abc", b""],
    "None": [None],
}


def hinted_values(hint: ast.expr | None) -> list[Any]:
    """A few values of the hinted type; none if the hint says too little."""
    match hint:
        case ast.Constant(str(text)) if tree := try_parse(text):
            return hinted_values(getattr(tree.body[0], "value", None)) if tree.body else []
        case ast.BinOp(left, ast.BitOr(), right):
            return hinted_values(left) + hinted_values(right)
        case ast.Subscript(outer, inner):
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            name = ast.unparse(outer).rpartition(".")[2].lower()
            return _hinted_containers(name, [hinted_values(part) for part in parts])
    return _HINTED.get(ast.unparse(hint), []) if hint else []


def _hinted_containers(name: str, parts: list[list[Any]]) -> list[Any]:
    first = parts[0] if parts else []
    if name in ("optional", "union"):
        return [value for part in parts for value in part] + [None] * (name == "optional")
    if name == "tuple" and all(parts):
        return [tuple(part[i % len(part)] for part in parts) for i in range(4)]
    kinds: dict[str, Any] = {
        "list": list,
        "sequence": list,
        "iterable": list,
        "tuple": tuple,
        "set": set,
    }
    with suppress(TypeError):  # an unhashable member or key
        if first and name in kinds:
            return [kinds[name](items) for items in (first, [], first[:1] * 2, first[::-1])]
        if name in ("dict", "mapping") and len(parts) == 2 and all(parts):
            return [dict(zip(first, parts[1], strict=False)), {}, {first[0]: parts[1][-1]}]
    return []
