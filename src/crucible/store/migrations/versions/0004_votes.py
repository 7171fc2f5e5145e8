"""How many checks voted against an artifact, by which the review queue is ordered."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("votes", sa.Integer))
    verdicts = sa.table(
        "verdicts", sa.column("id"), sa.column("votes"), sa.column("record", sa.JSON)
    )
    connection, last = op.get_bind(), ""
    page = verdicts.select().order_by(verdicts.c.id).limit(1000)
    update = verdicts.update().where(verdicts.c.id == sa.bindparam("verdict"))
    while rows := connection.execute(page.where(verdicts.c.id > last)).all():
        values = [{"verdict": row.id, "votes": _votes(row.record["findings"])} for row in rows]
        connection.execute(update, values)
        last = rows[-1].id


def _votes(findings: list[dict[str, str]]) -> int:
    return len({f["oracle"] for f in findings if f["outcome"] in ("violated", "suspicious")})
