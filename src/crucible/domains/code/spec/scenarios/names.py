"""Which names a task's tests take from the solution, and what they do with them."""

import ast
import builtins
import sys
from collections.abc import Iterable
from functools import lru_cache

from crucible.domains.code.common import programs
from crucible.domains.code.guest.reading import needs_pytest

_EXPECTING = ("raises", "assertRaises", "assertRaisesRegex")


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    bound: set[str] = set()
    for node in (inner for each in nodes for inner in ast.walk(each)):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
                bound.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                bound.add(name)
            case ast.Import(aliases) | ast.ImportFrom(names=aliases) if not is_from_solution(node):
                bound.update((each.asname or each.name).partition(".")[0] for each in aliases)
    return bound


def is_from_solution(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "solution"


def used_names(nodes: Iterable[ast.AST]) -> set[str]:
    inner = (node for each in nodes for node in ast.walk(each))
    return {
        node.id for node in inner if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def free_names(tests: ast.Module, preamble: str) -> set[str]:
    """Those that only a solution can supply, or that a star import does."""
    given = programs.parse(preamble) or ast.Module([], [])
    return used_names([tests]) - bound_names([tests, given]) - set(vars(builtins))


def missing_imports(tests: str, preamble: str, entry_point: str) -> str:
    """Published tests often use a standard module that their harness had imported for them."""
    tree = programs.parse(tests) or ast.Module([], [])
    owners = {
        n.value.id
        for n in ast.walk(tree)
        if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)
    }
    modules = owners & free_names(tree, preamble) & {*sys.stdlib_module_names, "pytest"}
    return "".join(f"import {name}\n" for name in sorted(modules - {entry_point}))


@lru_cache(maxsize=8)
def only_calls(source: str, entry_point: str, preamble: str) -> bool:
    """Whether its tests could be judged from a record of the entry point's calls and answers."""
    tests = programs.parse(source)
    if not tests or needs_pytest(tests):
        return False
    if any(_needs_live_objects(node, tests) for node in ast.walk(tests)):
        return False
    others = free_names(tests, preamble) - {entry_point, "candidate"}
    may_be_a_librarys = "import *" in source and "solution import *" not in source
    return not others or may_be_a_librarys


def operates_results(source: str, entry_point: str) -> bool:
    """Whether its tests call, step or look inside what the entry point returns."""
    nodes = list(ast.walk(programs.parse(source) or ast.Module([], [])))

    def is_call(node: ast.expr) -> bool:
        return isinstance(node, ast.Call) and ast.unparse(node.func) in (entry_point, "candidate")

    results = bound_names(n for n in nodes if isinstance(n, ast.Assign) and is_call(n.value))
    for node in nodes:
        match node:
            case (
                ast.Attribute(used)
                | ast.Call(ast.Name("next"), [used, *_])
                | ast.Call(used)
                | ast.withitem(used)
            ):
                if is_call(used) or (isinstance(used, ast.Name) and used.id in results):
                    return True
    return False


def _needs_live_objects(node: ast.AST, tests: ast.Module) -> bool:
    """Whether it observes what no record holds: identity, a later change, a file or a coroutine."""
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[ast.Name(name)]):
            return name in bound_names([tests])
        case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[other]):
            return not isinstance(other, ast.Constant)
        case ast.Subscript(ctx=ast.Store()) | ast.Await() | ast.AsyncFunctionDef():
            return True
        case ast.Name(name):
            return name in ("patch", "open", "asyncio", "redirect_stdout")
        case ast.Attribute(attr=name):
            return name in ("assertIs", "assertIsNot", "patch", "redirect_stdout")
        case ast.Import(aliases):
            return any(each.name == "solution" for each in aliases)
    return False


def expected_exceptions(tests: ast.Module) -> tuple[str, ...]:
    kinds: list[ast.expr] = []
    for node in ast.walk(tests):
        match node:
            case ast.Call(ast.Attribute(attr=name) | ast.Name(name), [kind, *_]) if (
                name in _EXPECTING
            ):
                kinds.append(kind)
            case ast.ExceptHandler(ast.expr() as kind):
                kinds.append(kind)
    named = (each for kind in kinds for each in getattr(kind, "elts", [kind]))
    return tuple(
        sorted({ast.unparse(each).rpartition(".")[2] for each in named} - {"AssertionError"})
    )
