import os
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
from hypothesis import settings
from servers import postgres_database

from crucible.domains.code.audit import CodeAudit
from crucible.execution.workers import Workers
from crucible.sandbox.availability import why_unconfinable

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

NEED_NO_SANDBOX = ("core", "io", "llm", "metrics", "store")


def pytest_runtest_setup(item):
    if item.path.parent.name not in NEED_NO_SANDBOX and (reason := why_unconfinable()):
        pytest.skip(f"this machine has no sandbox: {reason}")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class KeptWarm(Workers):
    """A worker that outlasts a run, unless the run broke off while it held a job."""

    def __exit__(self, *exception):
        if any(exception):
            self.close()

    def close(self):
        super().__exit__()


@pytest.fixture(scope="module")
def warm_worker():
    with closing(KeptWarm(1)) as worker:
        yield worker


@pytest.fixture(autouse=True)
def runs_share_a_worker(request, warm_worker, monkeypatch):
    """Starting workers takes longer than most tests' runs do."""
    if not request.node.get_closest_marker("own_workers"):
        monkeypatch.setattr("crucible.api.Workers", lambda count: warm_worker)


@pytest.fixture
def one_tactic(monkeypatch):
    """A code domain that knows only lookup tables, so that a test of the gate is quick."""
    monkeypatch.setattr(CodeAudit, "tactics", CodeAudit.tactics[:1])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def location(request):
    """Of an empty store."""
    with nullcontext("store.db") if request.param == "sqlite" else postgres_database() as place:
        yield place


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("CRUCIBLE_DATA")):
        pytest.skip("set CRUCIBLE_DATA to the folder of public data (docs/benchmarks.md)")
    return Path(folder)


def pytest_make_parametrize_id(val):
    return ascii(val)[1:50].strip("'\"") if isinstance(val, str | bytes) else None


@pytest.fixture(params=["auto", pytest.param("bubblewrap", marks=pytest.mark.slow)])
def backend(request):
    if reason := why_unconfinable(request.param):
        pytest.skip(reason)
    return request.param
