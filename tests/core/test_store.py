from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crucible import CrucibleError
from crucible.core.records import Artifact, Finding
from crucible.core.runs import Run
from crucible.examining import reach
from crucible.store import database, schema
from crucible.store.browsing import Filter, find_verdicts
from crucible.store.store import Store

RUN = Run(command="verify", kind="code", spec_hash="0", sandbox="none")


@pytest.fixture
def location():
    return "store.db"


def test_the_migrations_build_todays_schema():
    with Store("store") as store, store.engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_a_newer_store_is_refused():
    with Store("store") as store, store.engine.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CrucibleError, match="newer Crucible"):
        Store("store")


def test_a_file_that_is_no_store_is_left_as_it_was():
    Path("notes.txt").write_text("my notes, which are no database" * 20)
    with pytest.raises(CrucibleError, match="Cannot open the store"):
        Store("notes.txt")
    assert Path("notes.txt").read_text() == "my notes, which are no database" * 20


def test_an_artifact_that_was_changed_in_the_store_is_noticed():
    artifact = Artifact(task_id="'; DROP TABLE runs; --", content="as submitted")
    verdict = reach(RUN, 0, artifact, [])
    with Store("store") as store:
        store.begin_run(RUN, [artifact])
        store.add_verdicts(RUN.id, None, [(0, verdict)])
        assert store.evidence(verdict.id[:6])[:2] == (verdict, artifact)
        with store.engine.begin() as connection:
            connection.execute(schema.blobs.update().values(content="changed"))
        with pytest.raises(CrucibleError, match="no longer matches its hash"):
            store.evidence(verdict.id)


def test_a_store_of_the_first_schema_opens_whole(location):
    artifact = Artifact(task_id="t", content="as submitted", model="m")
    doubt = Finding(oracle="held_out", outcome="suspicious", obligation="o", detail="d")
    verdict = reach(RUN, 0, artifact, [doubt])
    first_run = RUN.model_dump(include={"id", "started", "command", "kind", "spec_hash", "sandbox"})
    place = {"run_id": RUN.id, "position": 0}
    rows = {
        "runs": {"id": RUN.id, "started": RUN.started, "record": first_run},
        "blobs": {"hash": artifact.hash, "content": artifact.content},
        "artifacts": place
        | {"task_id": "t", "hash": artifact.hash, "record": {"task_id": "t", "model": "m"}},
        "verdicts": place
        | {"id": verdict.id, "decision": "review", "record": verdict.model_dump(mode="json")},
    }
    engine = sa.create_engine(database.locate(location))
    with engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "crucible.store:migrations")
        command.upgrade(settings, "0001")
        for name, row in rows.items():
            connection.execute(
                sa.Table(name, sa.MetaData(), autoload_with=connection).insert(), row
            )
    engine.dispose()
    with Store(location) as store:
        assert store.runs() == [RUN]
        assert store.evidence(verdict.id)[:2] == (verdict, artifact)
        wanted = Filter(oracle="held_out", model="m")
        assert find_verdicts(store, RUN.id, wanted, 0, 10) == ([verdict], 1)
