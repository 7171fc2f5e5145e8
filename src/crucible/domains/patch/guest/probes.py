"""Have chosen statements say when they run. Nothing else is slowed, and no line moves."""

from __future__ import annotations

import ast
import os
from importlib.machinery import SourceFileLoader
from typing import Any

from .start import HELPER


def install(root: str, lines: dict[str, list[int]]) -> None:
    watched = {os.path.join(root, file): file for file in lines}
    get_code = SourceFileLoader.get_code

    def get_probed_code(loader: SourceFileLoader, name: str) -> Any:
        path = os.path.abspath(loader.path)
        if path not in watched:
            return get_code(loader, name)
        tree = ast.parse(loader.get_data(path), path)
        _insert(tree, watched[path], set(lines[watched[path]]))
        return compile(tree, path, "exec", dont_inherit=True)

    if watched:
        SourceFileLoader.get_code = get_probed_code  # type: ignore[assignment,method-assign]


def _insert(tree: ast.AST, file: str, lines: set[int]) -> None:
    for node in list(ast.walk(tree)):
        for _, block in ast.iter_fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                for at in reversed(range(len(block))):
                    if block[at].lineno in lines:
                        block.insert(at, _probe(file, block[at]))


def _probe(file: str, statement: ast.stmt) -> ast.stmt:
    place = f"{file}:{statement.lineno}"
    [probe] = ast.parse(f"{HELPER}.reach({place!r})").body
    for node in ast.walk(probe):
        ast.copy_location(node, statement)
    return probe
