"""One run's events, model calls and exports."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import sqlalchemy as sa

from crucible.core.events import Event, ModelCall
from crucible.core.records import Record
from crucible.store.schema import events, exports
from crucible.store.store import PAGE, Store

Kind = TypeVar("Kind", bound=Record)


class Journal:
    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id = store, run_id

    def add(self, *happened: Event, key: str | None = None) -> None:
        rows = [
            {
                "run_id": self._run_id,
                "type": e.type,
                "key": key,
                "record": e.model_dump(mode="json"),
            }
            for e in happened
        ]
        if rows:
            with self._store.engine.begin() as connection:
                connection.execute(events.insert(), rows)

    def _events(self, kind: type[Kind], *conditions: Any) -> Iterator[Kind]:
        of_kind = events.c.type == kind.model_fields["type"].default
        query, last = events.select().where(of_kind, *conditions).order_by(events.c.id), 0
        while rows := self._store.rows(query.where(events.c.id > last).limit(PAGE)):
            yield from (kind.model_validate(row.record) for row in rows)
            last = rows[-1].id

    def events(self, kind: type[Kind]) -> Iterator[Kind]:
        return self._events(kind, events.c.run_id == self._run_id)

    def history(self, kind: type[Kind]) -> Iterator[Kind]:
        """Events of every run in the store."""
        return self._events(kind)

    def find(self, key: str) -> ModelCall | None:
        conditions = (events.c.run_id == self._run_id, events.c.key == key)
        return next(self._events(ModelCall, *conditions), None)

    def keep(self, key: str, call: ModelCall) -> None:
        self.add(call, key=key)

    def keep_exports(self, files: Mapping[str, str]) -> None:
        """They replace those of the round before."""
        with self._store.engine.begin() as connection:
            connection.execute(exports.delete().where(exports.c.run_id == self._run_id))
            for name, text in files.items():
                [stored] = self._store.put(connection, [text])
                connection.execute(
                    exports.insert().values(run_id=self._run_id, name=name, hash=stored)
                )

    def exports(self) -> dict[str, str]:
        query = sa.select(exports.c.name, exports.c.hash).where(exports.c.run_id == self._run_id)
        return {row.name: self._store.text(row.hash) for row in self._store.rows(query)}
