"""The tables as they are today. Every change to them needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)

from crucible.store.postgres import UsersText

REVISION = "0005"

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", String(16), primary_key=True),
    Column("started", String(40), nullable=False),
    Column("record", JSON, nullable=False),
)

# Artifacts and sealed tasks by the SHA-256 of their text, which is kept as a JSON string.
blobs = Table(
    "blobs",
    metadata,
    Column("hash", String(64), primary_key=True),
    Column("content", JSON, nullable=False),
)

artifacts = Table(
    "artifacts",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("task_id", UsersText, nullable=False),
    Column("hash", ForeignKey("blobs.hash"), nullable=False),
    Column("record", JSON, nullable=False),
    Index("artifacts_by_task", "run_id", "task_id", "position"),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("id", String(16), primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("decision", String(8), nullable=False),
    Column("examination", ForeignKey("blobs.hash")),
    Column("record", JSON, nullable=False),
    Column("model", UsersText),
    Column("oracle", Text),  # the one that caught it
    Column("votes", Integer),  # how many did
    Index("verdicts_by_position", "run_id", "position", unique=True),
    Index("verdicts_by_facet", "run_id", "decision", "oracle", "model", "position"),
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("type", String(16), nullable=False),
    Column("key", String(64)),  # a model call's hash or a verdict's id, by which it is found
    Column("record", JSON, nullable=False),
    Index("events_by_type", "type", "run_id", "key"),
)

exports = Table(
    "exports",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("name", String(64), primary_key=True),
    Column("hash", ForeignKey("blobs.hash"), nullable=False),
)

steps = Table(
    "steps",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("result", Text, nullable=False),
)

ideas = Table(
    "ideas",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("record", JSON, nullable=False),
)
