"""Hear from pytest. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import builtins
from typing import Any, Iterator

import pytest

from .recorder import Recorder
from .start import HELPER

_recorder: Recorder = getattr(builtins, HELPER)
_reports: list[Any] = []


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _recorder.emit(broken=_message(report))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    items[:] = [item for item in items if _recorder.wants(item.nodeid)]
    _recorder.emit(collected=[item.nodeid for item in items])


def pytest_runtest_logreport(report: Any) -> None:
    _reports.append(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    _reports.clear()
    _recorder.start(item.nodeid)
    yield
    failed = [report for report in _reports if report.failed]
    passed = any(report.when == "call" and report.passed for report in _reports)
    outcome = "failed" if failed else "passed" if passed else "skipped"
    message = _message(failed[0]) if failed else ""
    names = (item.name, item.nodeid.partition("[")[0])
    _recorder.finish(item.nodeid, outcome, message, getattr(item, "function", None), names)


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longreprtext.strip().rpartition("\n")[2])
