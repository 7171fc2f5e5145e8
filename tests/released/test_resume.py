"""What the release left unfinished goes on, or is refused with nothing lost."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from released.fixtures import OPINION, RELEASE, WRITTEN_IN, invoke, losses, printed, restore
from scripted import Scripted
from support import crucible, read_lines


def moved_here(tables, run):
    """The tables as if `run` had been started in this folder.

    A run resumes only with the same config, which it knows by hashes that cover whole paths.
    """
    swaps = {WRITTEN_IN: str(Path.cwd())}
    events = (row for row in tables["events"] if row["run_id"] == run)
    protocol = next(row for row in events if row["type"] == "protocol")
    for value in json.loads(protocol["record"])["config"].values():
        there = json.dumps(value)
        here = there.replace(WRITTEN_IN, swaps[WRITTEN_IN])
        swaps[sha256(there)] = sha256(here)
    runs = json.dumps(tables["runs"])
    for old, new in swaps.items():
        runs = runs.replace(old, new)
    return tables | {"runs": json.loads(runs)}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    shutil.copytree(RELEASE / "inputs", tmp_path, dirs_exist_ok=True)


def test_an_interrupted_verify_resumes_and_keeps_its_verdicts(store, ids, tables):
    run = ids["interrupted"]
    stored = [row for row in tables["verdicts"] if row["run_id"] == run]
    reached = {row["id"] for row in stored if row["decision"] != "error"}
    assert 0 < len(reached) < len(stored)

    files = ["--tasks", "tasks.jsonl", "--samples", "samples.jsonl", "--out", "verdicts.jsonl"]
    summary = printed("verify", "code", *files, "--resume", run, "--workers", 1, "--store", store)
    assert (summary["run"], summary["status"]) == (run, "finished")
    verdicts = read_lines("verdicts.jsonl")
    assert [each["verdict"] for each in verdicts] == ["pass", "pass", "pass", "fail"]
    assert reached < {each["id"] for each in verdicts}


def test_a_stopped_run_resumes_or_is_refused_by_name(
    empty_database, tables, ids, outputs, monkeypatch
):
    store = empty_database
    run = ids["stopped"]
    before = outputs["results"]["stopped"]
    restore(store, moved_here(tables, run))
    with Scripted(lambda _: OPINION) as judge:
        monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
        resumed = crucible("run", "--resume", run, "--workers", 1, "--store", store)

    after = printed("runs", run, "--store", store)
    if resumed.returncode == 2:
        assert run in resumed.stderr
        assert "(by its hash)" not in resumed.stderr  # no file changed, so none may be blamed
        assert losses(before, after) == []
    else:
        assert (after["status"], len(after["rounds"])) == ("finished", 2)
        assert losses(before["rounds"][0]["tactics"], after["rounds"][0]["tactics"]) == []
    assert invoke("report", run, "--out", "report.md", "--store", store).exit_code == 0
    assert run in Path("report.md").read_text()
