"""What a patch changes in the source, and which test files are likely to reach it."""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from crucible.domains.patch.common import functions
from crucible.domains.patch.common.functions import Function
from crucible.domains.patch.common.suite import Result
from crucible.domains.patch.common.working_copy import Changes, WorkingCopy


class SourceChange:
    def __init__(self, copy: WorkingCopy, changes: Changes) -> None:
        self.texts = {
            path: (copy.read(path), copy.read(path, changes))
            for path in changes
            if path.endswith(".py")
        }
        """By file, before and after."""
        self.functions = {
            (path, name): pair
            for path, texts in self.texts.items()
            for name, pair in functions.changed_functions(*texts).items()
        }
        self.paths = list(changes)
        self._called = {f"{path}:{_own_name(name)}" for path, name in self.functions}
        self._prefixes = tuple(f"{path}:" for path in self.texts)

    def distance(self, result: Result) -> int:
        """0 if the test calls a changed function, 1 if another in a changed file, and else 2."""
        if not self._called.isdisjoint(result.called):
            return 0
        return 1 if any(each.startswith(self._prefixes) for each in result.called) else 2

    @property
    def only_in_old_functions(self) -> bool:
        """Then a test that calls none of them can hardly be affected."""
        return len(self.texts) == len(self.paths) and all(
            _outline(old) == _outline(new) for old, new in self.texts.values()
        )

    def new_statements(self) -> Iterator[tuple[str, str, ast.stmt]]:
        """The outermost changed statements of the functions that the base has too."""
        for (path, name), (old, new) in self.functions.items():
            if old and new:
                known = Counter(_header(s) for s in ast.walk(old) if isinstance(s, ast.stmt))
                found = list(_outermost(new, known)) or functions.body(new)[:1]
                yield from ((path, name, statement) for statement in found)

    def likely_files(self, tests: Mapping[str, str]) -> list[str]:
        """Test files, the likeliest first: by their place, their name, and the names they use."""
        words = {word for _, name in self.functions for word in re.findall(r"[^\W_]\w{2,}", name)}
        words |= {".".join(PurePosixPath(path).with_suffix("").parts[-2:]) for path in self.texts}
        scores = Counter[str]()
        for word in words:
            using = [path for path, text in tests.items() if word in text]
            for path in using:
                often = 1 + math.log(tests[path].count(word)) / 3
                scores[path] += often * math.log(1 + len(tests) / len(using))  # type: ignore[assignment]
        near = {word for path in self.paths for word in _words_of(path)}
        holding = Counter(word for path in tests for word in _words_of(path))
        for path in tests:
            shared = near & _words_of(path)
            scores[path] += sum(math.log(len(tests) / holding[word]) for word in shared)  # type: ignore[assignment]
        return sorted(tests, key=lambda path: (-scores[path], path))


def _words_of(path: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall("[a-z0-9]+", path.lower())}


def _own_name(qualified: str) -> str:
    return qualified.partition(":")[0].rpartition(".")[2]


def _header(statement: ast.AST) -> str:
    """A statement without those inside it."""
    blocks = ("body", "orelse", "finalbody", "handlers", "cases")
    parts = (part for name, part in ast.iter_fields(statement) if name not in blocks)
    flat = (each for part in parts for each in (part if isinstance(part, list) else [part]))
    texts = (ast.dump(each) if isinstance(each, ast.AST) else repr(each) for each in flat)
    return type(statement).__name__ + "".join(texts)


def _outermost(node: ast.AST, known: Counter[str]) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant):
            continue
        if isinstance(child, ast.stmt):
            known[_header(child)] -= 1
            if known[_header(child)] < 0:
                yield child
                continue
        yield from _outermost(child, known)


def _outline(source: str) -> list[str]:
    """All but the functions' bodies."""
    pending: list[ast.AST] = [functions.parse(source)]
    for node in pending:
        if not isinstance(node, Function):
            pending += (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt))
    return list(map(_header, pending))
