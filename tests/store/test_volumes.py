"""Stores on network and read-only volumes."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from doubts import RIGHT, verified
from support import COMMAND

from crucible.sandbox.availability import why_unconfinable


@pytest.mark.parametrize(("kind", "journal"), [("ext4", "wal"), ("nfs4", "delete")])
def test_the_journal_suits_the_file_system(monkeypatch, kind, journal):
    mounts = {"/": "ext4", str(Path.cwd()): kind}
    listed = [SimpleNamespace(mountpoint=place, fstype=its) for place, its in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
    verified([RIGHT])
    with closing(sqlite3.connect(".crucible/crucible.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == (journal,)


def test_an_auditor_reads_a_store_on_a_read_only_volume():
    if reason := why_unconfinable("bubblewrap"):
        pytest.skip(reason)
    run = verified([RIGHT]).summary.run
    store = str(Path(".crucible").resolve())
    mounted = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", store, store, *COMMAND]
    assert run in subprocess.check_output([*mounted, "runs"], text=True)
    subprocess.run([*mounted, "report", "latest", "--out", "report.md"], check=True)
    assert "1 passed" in Path("report.md").read_text()
