"""What a task's own text says: its signature, its contract and its examples."""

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
