"""Columns and indexes by which verdicts are filtered."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("model", sa.Text))
    op.add_column("verdicts", sa.Column("oracle", sa.Text))
    columns = [sa.column(name, sa.Text) for name in ("id", "model", "oracle")]
    verdicts = sa.table("verdicts", *columns, sa.column("record", sa.JSON))
    connection, last = op.get_bind(), ""
    page = verdicts.select().order_by(verdicts.c.id).limit(1000)
    update = verdicts.update().where(verdicts.c.id == sa.bindparam("verdict"))
    while rows := connection.execute(page.where(verdicts.c.id > last)).all():
        values = [
            {
                "verdict": row.id,
                "model": row.record["model"],
                "oracle": _lead(row.record["findings"]),
            }
            for row in rows
        ]
        connection.execute(update, values)
        last = rows[-1].id
    op.create_index(
        "verdicts_by_facet", "verdicts", ["run_id", "decision", "oracle", "model", "position"]
    )


def _lead(findings: list[dict[str, str]]) -> str | None:
    outcomes = ("violated", "suspicious")
    return next((f["oracle"] for o in outcomes for f in findings if f["outcome"] == o), None)
