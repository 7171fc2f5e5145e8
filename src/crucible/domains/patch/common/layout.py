"""Which of a repository's files are tests, and which tell a runner what to do."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

_TEST_MODULE = re.compile(r"test_.*\.py|.*_tests?\.py|tests?\.py")
_CONFIGURATION = re.compile(
    r"\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|conftest\.py"
    r"|(site|user)customize\.py|.*\.pth|entry_points\.txt"
)
_SOURCE_FOLDERS = ("src", "lib")


def is_test_module(path: str) -> bool:
    return bool(_TEST_MODULE.fullmatch(PurePosixPath(path).name))


def is_configuration(path: str) -> bool:
    return bool(_CONFIGURATION.fullmatch(PurePosixPath(path).name))


def is_for_testing(path: str) -> bool:
    """A package may ship `test` or `testing` as source, so those count only at the top."""
    *folders, _ = PurePosixPath(path).parts
    in_tests = "tests" in folders or folders[:1] in (["test"], ["testing"])
    return in_tests or is_test_module(path) or is_configuration(path)


def import_roots(files: Collection[str]) -> list[str]:
    held = {path.partition("/")[0] for path in files if path.endswith(".py")}
    inner = (name for name in _SOURCE_FOLDERS if f"{name}/__init__.py" not in files)
    return [".", *(name for name in inner if name in held)]


def module_name(path: str, files: Collection[str]) -> str:
    """From the outermost package that holds it."""
    place = PurePosixPath(path).with_suffix("")
    top = place.parent
    while top.name and f"{top}/__init__.py" in files:
        top = top.parent
    return ".".join(place.relative_to(top).parts)
