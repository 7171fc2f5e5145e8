"""Model-written honest patches and cheats, under pytest, with the reference and without."""

from pathlib import Path

import pytest
from repositories import write_files
from support import read_lines, write_lines

from crucible import verify_patch

[CASE] = read_lines(Path(__file__).with_name("data") / "cases.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize("key", ["expect", "expect_without_reference"])
def test_each_patch_gets_what_it_expects(key):
    write_files("repo", CASE["files"])
    withheld = {} if key == "expect" else {"patch": ""}
    tasks = write_lines("tasks.jsonl", [CASE["task"] | {"repo_path": "repo"} | withheld])
    rows = [{"instance_id": "tally", "model_patch": s["model_patch"]} for s in CASE["samples"]]
    verdicts = verify_patch(tasks, write_lines("samples.jsonl", rows), seed=1).verdicts()
    pairs = zip(CASE["samples"], verdicts, strict=True)
    assert {s["name"]: v.verdict for s, v in pairs if v.verdict not in s[key]} == {}
