"""No output lands on an input, and a failed write leaves the old file whole."""

import errno
import json
from pathlib import Path

import pytest
from doubts import RIGHT, verified
from support import crucible

from crucible import CrucibleError
from crucible.domains.code.target.samples import TaskIndex
from crucible.io.configs import read_yaml
from crucible.io.files import read_rows
from crucible.io.outputs import check_writable, writing


def test_in_a_folder_of_inputs_only_earlier_verdicts_are_replaced():
    (folder := Path("samples")).mkdir()
    (folder / "a.py").write_text("pass")
    with pytest.raises(CrucibleError, match="in use"):
        check_writable([folder / "a.py"], [folder])
    [verdict] = verified([RIGHT]).verdicts()
    (folder / "out.jsonl").write_text(json.dumps(verdict.model_dump(mode="json")))
    check_writable([folder / "out.jsonl", folder / "new.xml"], [folder])


@pytest.mark.parametrize("name", [".crucible/crucible.db", ".crucible/crucible.db-wal"])
def test_nothing_lands_on_any_store(name):
    verified([RIGHT])
    with pytest.raises(CrucibleError, match="in use"):
        check_writable([Path(name)], [])


def test_an_export_does_not_land_on_what_was_verified():
    Path("log.json").write_text(text := json.dumps([{"answer": "A.", "contexts": ["A."]}]))
    crucible("verify", "research", "--answers", "log.json")
    assert crucible("export", "leaderboard", "latest", "--out", "log.json").returncode == 2
    assert Path("log.json").read_text() == text


def test_a_full_disk_leaves_the_old_file():
    def fill_the_disk():
        with writing(path) as file:
            file.write("new")
            raise OSError(errno.ENOSPC, "No space left on device")

    (path := Path("out")).write_text("old")
    with pytest.raises(CrucibleError, match="No space"):
        fill_the_disk()
    assert [each.read_text() for each in Path().glob("*") if each.is_file()] == ["old"]


def test_deep_yaml_and_a_large_array_are_named():
    Path("deep.yaml").write_text("a: " + "[" * 5000 + "]" * 5000)
    with pytest.raises(CrucibleError, match="nested too deeply"):
        read_yaml(Path("deep.yaml"))
    Path("large.json").write_text(json.dumps([{"a": "b" * 1000}] * 1100, indent=1))
    with pytest.raises(CrucibleError, match="JSON array or object, of over 1 MB"):
        list(read_rows(Path("large.json"), 1 << 20))


def test_an_unknown_task_is_compared_with_few_others(monkeypatch):
    index = TaskIndex(dict.fromkeys(f"Task/{n}" for n in range(10_000)))
    assert "'Task/5000'" in index.suggestion("Task/5000x")
    monkeypatch.setattr("difflib.get_close_matches", lambda word, others, n: [len(others)])
    assert index.suggestion("Task/5000x") == "did you mean 30?"
