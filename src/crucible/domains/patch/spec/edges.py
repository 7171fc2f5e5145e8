"""Values that a test's author did not think of: empty, longer, deeper, negative, next door."""

import ast
import copy
from random import Random

MANY = 12


def edges(node: ast.expr, rng: Random) -> list[ast.expr]:
    match node:
        case ast.Constant(str() | bytes() as text) if text:
            start = rng.randrange(len(text))
            end = rng.randint(start + 1, len(text))
            texts = (text[:0], text[:end] + text[start:], text[:start] + text[end:], text.upper())  # type: ignore[operator]
            return list(map(ast.Constant, texts))
        case ast.Constant(int() | float() as number):
            further = number + rng.randint(2, 9)
            numbers = (number * 0, number * 0 + 1, number * 10, number + 1, number - 1, further)
            return [*map(ast.Constant, numbers), ast.UnaryOp(ast.USub(), node)]
        case ast.List(items):
            lists: list[list[ast.expr]] = [
                items[:0],
                items[1:],
                items * 2,
                items[::-1],
                [node, node],
            ]
            for count in (1, 1, MANY) if items else ():
                lists.append(items + [_near(rng.choice(items), rng) for _ in range(count)])
            return [ast.List(list(each), ast.Load()) for each in lists]
        case ast.Dict(keys, values) if keys and None not in keys:
            return [
                ast.Dict([], []),
                ast.Dict(keys[1:], values[1:]),
                ast.Dict(keys[:1], [node]),
                ast.Dict(keys, [ast.List([each], ast.Load()) for each in values]),
                ast.Dict(keys, [ast.Constant(None), *values[1:]]),
            ]
    return []


def _near(item: ast.expr, rng: Random) -> ast.expr:
    """A copy with its last number moved, or with all of them moved alike."""
    item = copy.deepcopy(item)
    numbers = [
        (node, node.value)
        for node in ast.walk(item)
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float)
    ]
    moved = numbers[-1:] if rng.random() < 0.5 else numbers
    size = min((abs(value) for _, value in moved), default=0)
    step = rng.randint(1, 3 + int(min(size, 1e9)) // 4)
    for node, value in moved:
        node.value = value if isinstance(value, bool) else value + step
    return item
