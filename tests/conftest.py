import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings
from servers import postgres_database

from crucible.sandbox.availability import why_unconfinable

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.path.parent.name != "core" and (reason := why_unconfinable()):
        pytest.skip(f"this machine has no sandbox: {reason}")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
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
