"""Open a store by path or URL, and bring its schema up to date."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from crucible.core.errors import InputError
from crucible.store.schema import REVISION

DEFAULT_STORE = ".crucible"
_FILE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def locate(location: str | Path) -> sa.URL:
    if "://" in str(location):
        try:
            return sa.make_url(str(location))
        except (sa.exc.ArgumentError, ValueError):
            raise InputError("--store is not a database URL: try sqlite:///runs.db.") from None
    path = Path(location).expanduser().resolve()
    file = path if path.suffix in _FILE_SUFFIXES or path.is_file() else path / "crucible.db"
    return sa.URL.create("sqlite", database=str(file))


def file_of(url: sa.URL) -> Path | None:
    return Path(url.database) if url.get_backend_name() == "sqlite" and url.database else None


def connect(url: sa.URL) -> sa.Engine:
    try:
        if file := file_of(url):
            # The store holds the sealed spec, so it is for its owner alone.
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists():
                file.touch(mode=0o600)
        engine = sa.create_engine(url, connect_args={"timeout": 60} if file else {})
        _migrate(engine, url)
        if file:
            sa.event.listen(engine, "connect", _tune_sqlite)
            engine.dispose()
    except (OSError, ImportError, sa.exc.SQLAlchemyError) as error:
        cause = str(getattr(error, "orig", None) or getattr(error, "strerror", None) or error)
        raise InputError(
            f"Cannot open the store {file_of(url) or url} ({cause}): choose another with --store."
        ) from None
    return engine


def _tune_sqlite(connection: Any, _: object) -> None:
    with suppress(sqlite3.OperationalError):  # another process is making the same change
        connection.execute("PRAGMA journal_mode=WAL")  # readers need not wait for a run
    connection.execute("PRAGMA synchronous=NORMAL")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _migrate(engine: sa.Engine, url: sa.URL) -> None:
    with engine.connect() as connection:
        found = _revision(connection)
        if found == REVISION:
            return
        if found and found > REVISION:
            raise InputError(
                f"The store {file_of(url) or url} is from a newer Crucible: "
                "upgrade, or choose another with --store."
            )
        from alembic import command, config

        if file_of(url):  # two first runs at once must not both create the tables
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        settings = config.Config(attributes={"connection": connection})
        scripts = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", scripts.replace("%", "%%"))
        command.upgrade(settings, "head")
        connection.commit()
