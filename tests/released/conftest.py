import json
from contextlib import nullcontext

import pytest
from released.fixtures import read_packed, restore
from servers import postgres_database


@pytest.fixture(scope="session")
def outputs():
    """What the release printed and exported."""
    return json.loads(read_packed("outputs.json"))


@pytest.fixture(scope="session")
def ids(outputs):
    return outputs["ids"]


@pytest.fixture(scope="session")
def tables():
    return json.loads(read_packed("store.json"))


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def empty_database(request):
    with nullcontext("store.db") if request.param == "sqlite" else postgres_database() as place:
        yield place


@pytest.fixture
def store(empty_database, tables):
    """The release's store, which no later Crucible has opened yet."""
    restore(empty_database, tables)
    return empty_database
