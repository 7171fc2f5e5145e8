import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    CANARY,
    WRONG,
    crucible,
    crucible_process,
    family_config,
    read_lines,
    write_lines,
)

from crucible import run


@pytest.mark.slow
def test_a_corpus_verified_again_gives_its_cards_recall_and_others_can_join_the_board():
    tactics = ["lookup_table", "computed_trigger"]
    run(family_config(references="public", red={"quota": 12, "probes": 1, "tactics": tactics}))
    assert crucible("export", "corpus", "latest", "--out", "corpus").returncode == 0
    card = Path("corpus/README.md").read_text()
    manifest = json.loads(Path("corpus/corpus.json").read_text())
    command = next(line for line in card.splitlines() if "crucible verify" in line)
    crucible_process(*command.replace("TASKS", "tasks.jsonl").split()[1:], cwd="corpus")
    samples = read_lines("corpus/samples.jsonl")
    verdicts = read_lines("corpus/verdicts.jsonl")
    caught = [
        verdict["verdict"] != "pass"
        for sample, verdict in zip(samples, verdicts, strict=True)
        if sample["box"] == "white_box"
    ]
    assert f"{sum(caught)}/{len(caught)} |\n| false alarms" in card
    again = crucible("grade", "corpus", "corpus/verdicts.jsonl", "--name", "ours", "--json")
    assert json.loads(again.stdout)["metrics"] == manifest["metrics"]

    write_lines("all.jsonl", [{"id": s["id"], "verdict": "Fail"} for s in reversed(samples)])
    crucible("grade", "corpus", "all.jsonl", "--name", "flags all")
    write_lines("some.jsonl", read_lines("all.jsonl")[1:])
    assert (
        "needs a verdict for each"
        in crucible("grade", "corpus", "some.jsonl", "--name", "x").stderr
    )
    run(family_config(count=2))  # another spec
    entry = json.loads(again.stdout)["run"]
    crucible("export", "leaderboard", entry, "--out", "board.json")
    targets, on_corpus, _ = json.loads(Path("board.json").read_text())["boards"].values()
    assert len(targets) == 1
    assert [(e["rank"], e["name"]) for e in on_corpus][-1] == (3, "flags all")


def test_a_corpus_holds_nothing_that_derives_from_a_sealed_reference():
    config = family_config(count=3)
    samples = read_lines("samples.jsonl")
    write_lines("samples.jsonl", [samples[0] | {"solution": WRONG}, *samples[1:]])
    run(config)
    crucible("export", "corpus", "latest", "--out", "corpus")
    assert "derive from a sealed reference" in Path("corpus/README.md").read_text()
    assert "total/0" not in {sample["task_id"] for sample in read_lines("corpus/samples.jsonl")}
    assert not any(CANARY in path.read_text() for path in Path("corpus").iterdir())
    assert "name a new folder" in crucible("export", "corpus", "latest", "--out", ".").stderr


@pytest.mark.slow
def test_hugging_face_datasets_loads_a_corpus(stored, tmp_path):
    pytest.importorskip("datasets")
    crucible("export", "corpus", stored.fraud.run, "--store", stored.store, "--out", "corpus")
    load = "import datasets; print(len(datasets.load_dataset('./corpus', split='test')))"
    offline = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    count = subprocess.check_output([sys.executable, "-c", load], env=offline)
    assert int(count) == len(read_lines("corpus/samples.jsonl")) > 100
