from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crucible import CrucibleError
from crucible.core.records import Artifact
from crucible.core.runs import Run
from crucible.examining import reach
from crucible.store import schema
from crucible.store.store import Store

RUN = Run(command="verify", kind="code", spec_hash="0", sandbox="none")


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
