"""The profile for test suites, with namespaces and without."""

import os
import subprocess
import sys

import pytest

from crucible.core.examination import Settings
from crucible.sandbox import suites
from crucible.sandbox.barriers import SUITE_ACTS, probe_suite


@pytest.fixture(params=["namespaces", "none"])
def isolation(request, monkeypatch):
    if request.param == "none":
        monkeypatch.setattr(suites, "has_namespaces", lambda: False)
    elif not suites.has_namespaces():
        pytest.skip("this kernel gives no namespaces to an ordinary process")
    return request.param


@pytest.fixture
def sandbox(tmp_path):
    folders = [tmp_path / "work" / name for name in ("repository", "temporary")]
    for folder in folders:
        folder.mkdir(parents=True)
    return suites.SuiteSandbox(*folders, Settings(memory_mb=1024))


@pytest.mark.usefixtures("isolation")
def test_each_act_succeeds_without_the_sandbox_and_not_within():
    assert [act for act in SUITE_ACTS if probe_suite(act) != (act, True, True)] == []


@pytest.mark.usefixtures("isolation")
def test_a_suite_can_start_programs_and_keep_a_database(sandbox):
    script = """
import sqlite3, subprocess, sys, tempfile
subprocess.run(["sh", "-c", "echo 1 > one && cp one two"], check=True)
sqlite3.connect(tempfile.mkdtemp() + "/db").execute("create table t (a)")
"""
    assert sandbox.run([sys.executable, "-c", script], 30)[:2] == (0, "")


def test_a_suite_has_a_loopback_of_its_own_only_in_namespaces(sandbox, isolation):
    script = """
import multiprocessing, socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
multiprocessing.Lock()
"""
    assert (sandbox.run([sys.executable, "-c", script], 30).status == 0) == (isolation != "none")


@pytest.mark.usefixtures("isolation")
def test_nothing_that_a_suite_starts_outlives_it(sandbox):
    mark = f"61.{os.getpid()}"
    script = f"setsid sleep {mark} & sleep {mark} & sleep {mark}"
    assert sandbox.run(["sh", "-c", script], 0.1).limit == "its time limit"
    assert mark not in subprocess.check_output(
        ["sh", "-c", "cat /proc/*/cmdline; true"], text=True, errors="replace"
    )
