"""Read Python source without running any of it."""

import ast
import re
import warnings


def parse(source: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def defines(source: str, name: str) -> bool:
    name = re.escape(name)
    pattern = rf"^(?:(?:def|async def|class)\s+{name}\b|{name}\s*[=:]|from .* import .*\b{name}\b)"
    return bool(re.search(pattern, source, re.M))


def normalise(source: str) -> str:
    """Without comments, docstrings or its own layout, so that equal programs are equal text."""
    if not (tree := parse(source)):
        return source
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree) + "\n"
