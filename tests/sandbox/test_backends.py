"""Both backends keep one contract, and a sandbox outlives the loss of its processes."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import RIGHT, WRONG, crucible, total_files

from crucible import CodeChecker, verify_code
from crucible.core.errors import ProcessKilled
from crucible.core.examination import Settings
from crucible.integrations.reward import CodeReward
from crucible.sandbox import availability, paths
from crucible.sandbox.agents import Agent
from crucible.sandbox.host import Sandbox

GUEST = ["crucible.sandbox.scripts"]


@pytest.mark.slow
def test_doctor_names_its_backend_and_tries_what_must_work(backend):
    said = json.loads(crucible("doctor", "--sandbox", backend, "--json").stdout)
    assert said["backend"] == Settings(sandbox=backend).confinement
    assert set(said["needs"].values()) == {"works"}
    assert set(said["suite_barriers"].values()) == {"holds"}
    assert said["ok"]


@pytest.mark.slow
def test_bubblewrap_is_chosen_without_landlock(monkeypatch):
    if reason := availability.why_unconfinable("bubblewrap"):
        pytest.skip(reason)
    monkeypatch.setattr(availability, "_has_landlock", lambda: False)
    total_files(RIGHT, WRONG)
    got = [(v.verdict, v.sandbox) for v in verify_code("tasks.jsonl", "samples.jsonl").verdicts()]
    assert got == [("pass", "bubblewrap+seccomp"), ("fail", "bubblewrap+seccomp")]


def test_the_demos_references_are_out_of_reach(backend):
    files = [str(path) for path in paths.PACKAGE.glob("domains/code/**/*") if "demo" in str(path)]
    script = f"""
for path in {files!r}:
    try: assert not open(path).read()
    except OSError: pass
"""
    with Sandbox(GUEST, Settings(sandbox=backend)) as sandbox:
        sandbox.restart()
        assert files
        assert sandbox.ask("attempt", script, cpu=5).lines == ["succeeded"]


def test_an_agent_has_shared_memory_and_terminals_and_no_secret(backend, tmp_path):
    (secret := tmp_path / "secret").write_text("canary")
    script = f"""
import multiprocessing, os
multiprocessing.Lock(), os.openpty()
try: print(open({str(secret)!r}).read())
except OSError: print('hidden')
"""
    confinement = Settings(sandbox=backend).confinement
    agent = Agent([sys.executable, "-c", script], tmp_path, (), [str(secret)], 60, confinement)
    assert agent.run("") == "hidden\n"


def test_a_guest_that_is_killed_is_not_blamed_and_one_that_exits_is(backend):
    with Sandbox(GUEST, Settings(sandbox=backend)) as sandbox:
        sandbox.restart()
        assert sandbox.ask("attempt", "import os; os._exit(137)", cpu=5).ending.name == "DIED"
        sandbox.restart()
        threading.Timer(0.1, os.kill, [sandbox._pid, signal.SIGKILL]).start()
        with pytest.raises(ProcessKilled):
            sandbox.ask("attempt", "while True: pass", cpu=60)


@pytest.mark.parametrize("victim", ["sandbox.warm", "execution.workers"])
def test_a_checker_heals_when_its_idle_processes_are_killed(victim):
    total_files()
    before = set(psutil.Process().children(recursive=True))
    with CodeChecker("tasks.jsonl", workers=1) as checker:
        for _ in range(2):
            verdicts = checker.verify(["total"] * 2, [RIGHT, WRONG])
            assert [each.verdict for each in verdicts] == ["pass", "fail"]
            ours = set(psutil.Process().children(recursive=True)) - before
            victims = [each for each in ours if victim in " ".join(each.cmdline())]
            assert victims
            for each in victims:
                with suppress(psutil.NoSuchProcess):
                    each.kill()


def test_a_row_of_another_task_type_gets_none():
    total_files()
    reward = CodeReward(Path("tasks.jsonl"), workers=1)
    assert reward(completions=["4", RIGHT], task_id=[None, "total"]) == [None, 1]
