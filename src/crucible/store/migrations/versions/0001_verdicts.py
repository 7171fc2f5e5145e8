"""Runs, artifacts and verdicts."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("started", sa.String(40), nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_table(
        "blobs",
        sa.Column("hash", sa.String(64), primary_key=True),
        sa.Column("content", sa.JSON, nullable=False),
    )
    op.create_table(
        "artifacts",
        sa.Column("run_id", sa.String(16), sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("task_id", sa.Text, nullable=False),
        sa.Column("hash", sa.String(64), sa.ForeignKey("blobs.hash"), nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_index("artifacts_by_task", "artifacts", ["run_id", "task_id", "position"])
    op.create_table(
        "verdicts",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("run_id", sa.String(16), sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("decision", sa.String(8), nullable=False),
        sa.Column("examination", sa.String(64), sa.ForeignKey("blobs.hash")),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_index("verdicts_by_position", "verdicts", ["run_id", "position"], unique=True)
