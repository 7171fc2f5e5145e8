"""Run tests as they are written, beside the program. Each gives a line with its outcome."""

import ast
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from crucible.domains.code.guest import reading
from crucible.domains.code.guest.calls import explain
from crucible.domains.code.guest.scenarios import Names, entry_point, tidy
from crucible.sandbox.warm import emit

FILE = "test_solution.py"
TOP_LEVEL = ""
_SHARE_NAMES = (
    "globals().update({k: v for k, v in vars(__import__('solution')).items() "
    "if not k.lower().startswith(('__', 'test'))})\n"
)


def run(source: str, names: Names, name: str) -> None:
    """A test's name is the expression that runs it, or under pytest, its id."""
    tree = ast.parse(source, FILE)
    if name and name not in names:
        names[name] = entry_point(names, name)
    names.setdefault("candidate", names.get(name))
    try:
        if reading.needs_pytest(tree):
            _under_pytest(source)
        elif _report(TOP_LEVEL, partial(exec, compile(tree, FILE, "exec"), names)):
            for label, test in tests_of(tree, names, name):
                _report(label, test)
    finally:
        tidy(os.environ["TMPDIR"])


def tests_of(tree: ast.Module, names: Names, name: str) -> Iterator[tuple[str, Callable[[], Any]]]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield from _methods(names[node.name])
        elif (
            isinstance(node, ast.FunctionDef) and node.name == "check" and len(node.args.args) == 1
        ):
            yield f"check({name})", partial(names["check"], names[name])
        elif (
            isinstance(node, ast.FunctionDef) and node.name.startswith("test") and node.name != name
        ):
            yield f"{node.name}()", names[node.name]


def _methods(kind: type) -> Iterator[tuple[str, Callable[[], Any]]]:
    is_case = "TestCase" in (base.__name__ for base in kind.__mro__[1:])
    for test in (n for n in dir(kind) if n.startswith("test") and callable(getattr(kind, n))):
        if is_case:
            yield f"{kind.__name__}({test!r}).debug()", partial(_run_case, kind(test))
        elif kind.__name__.startswith("Test"):
            yield f"{kind.__name__}().{test}()", getattr(kind(), test)


def _run_case(case: Any) -> None:
    """With its set-up and clean-up. The first failure is raised."""
    import unittest

    errors: list[BaseException] = []

    class Result(unittest.TestResult):
        def _exc_info_to_string(self, error: Any, test: Any) -> str:
            errors.append(error[1])
            return ""

    result = Result()
    unittest.TestSuite([case]).run(result)
    if not result.wasSuccessful():
        raise errors[0] if errors else AssertionError("it should have failed")


def _report(name: str, test: Callable[[], Any]) -> bool:
    try:
        test()
    except BaseException as error:
        if type(error).__name__ != "Skipped":
            _emit(name, error)
            return False
    _emit(name, None)
    return True


def _emit(name: str, error: BaseException | None, added_lines: int = 0) -> None:
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    lines = [line for frame, line in frames if frame.f_code.co_filename.endswith(FILE)]
    emit(json.dumps([name, error and explain(error), lines[-1] - added_lines if lines else 0]))


def _under_pytest(source: str) -> None:
    try:
        import pytest
    except ImportError as error:
        return _emit(TOP_LEVEL, error)

    class Reporter:
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
            report = (yield).get_result()
            error = call.excinfo.value if call.excinfo else AssertionError("it should have failed")
            if report.failed or call.when == "call":
                _emit(item.nodeid, error if report.failed else None, added_lines=1)

        def pytest_exception_interact(self, node: Any, call: Any) -> None:
            if call.when == "collect":
                _emit(TOP_LEVEL, call.excinfo.value.__cause__ or call.excinfo.value, added_lines=1)

    with open(FILE, "w") as file:
        file.write(_SHARE_NAMES + source)
    sys.modules.pop(FILE.removesuffix(".py"), None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with open("pytest.ini", "w") as file:
        file.write("[pytest]\n")
    options = ["--noconftest", "--assert=plain", "--tb=no", "--basetemp=tmp", "-c", "pytest.ini"]
    off = (f"-pno:{plugin}" for plugin in ("cacheprovider", "faulthandler", "stepwise"))
    if pytest.main([FILE, *options, *off], [Reporter()]) not in (0, 1, 2):
        _emit(TOP_LEVEL, RuntimeError("pytest could not run"))
    return None
