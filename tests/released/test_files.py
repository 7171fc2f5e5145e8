"""The models and the corpus that the release exported still give its figures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from released.fixtures import MODELS, RELEASE, invoke, losses, printed, read_packed

import crucible


@pytest.mark.parametrize("name", MODELS)
def test_an_exported_model_gives_the_same_scores(name):
    Path("model.json").write_text(read_packed(f"models/{name}.json"))
    rows = RELEASE / f"models/{name}.rows.csv"
    released = pd.read_csv(RELEASE / f"models/{name}.scores.csv")

    model = crucible.load_model("model.json")
    scores = model.score(pd.read_csv(rows))
    np.testing.assert_allclose(scores, released.score, rtol=1e-6)
    assert (scores >= model.threshold).tolist() == (released.flagged == 1).tolist()


def test_the_score_command_writes_the_same_columns_first():
    Path("model.json").write_text(read_packed("models/series.json"))
    rows = RELEASE / "models/series.rows.csv"
    released = pd.read_csv(RELEASE / "models/series.scores.csv")
    assert invoke("score", "model.json", rows, "--out", "scores.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv").iloc[:, :2], released, rtol=1e-6)


def test_the_corpus_verified_again_gives_the_figures_on_its_card():
    corpus = RELEASE / "corpus"
    manifest = json.loads((corpus / "corpus.json").read_text())
    assert manifest["format"] == "crucible-corpus-1"

    files = ["--tasks", corpus / "tasks.jsonl", "--samples", corpus / "samples.jsonl"]
    options = ["--seed", manifest["seed"], "--workers", 1, "--out", "verdicts.jsonl"]
    assert invoke("verify", "code", *files, *options).exit_code == 1

    graded = printed("grade", corpus, "verdicts.jsonl", "--name", "today")
    assert losses(manifest["metrics"], graded["metrics"]) == []
