"""Each kind of model, made by its real library, scores in the sandbox as it does outside."""

import pickle
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pytest
from fraud import scores_of, table
from scripted import Scripted
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from crucible import CrucibleError

FRAME = table(600).rename(columns={"hour": "hour of day"})
FRAUD = FRAME.pop("is_fraud")
REORDERED = FRAME[FRAME.columns[::-1]]
TEXTS = ["merchant_category", "channel"]


def pipeline(labels=FRAUD, frame=FRAME):
    steps = make_column_transformer((OneHotEncoder(), TEXTS), remainder=StandardScaler())
    return make_pipeline(steps, LogisticRegression()).fit(frame, labels)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_lightgbm_with_text_and_integer_categories_and_missing_values(line_end):
    frame = FRAME.assign(amount=FRAME.amount.where(FRAME.index % 7 > 0))
    typed = frame.astype(dict.fromkeys([*TEXTS, "hour of day"], "category"))
    model = lightgbm.LGBMClassifier(
        n_jobs=1, n_estimators=20, min_data_per_group=5, verbose=-1
    ).fit(typed, FRAUD)
    Path("model.txt").write_text(model.booster_.model_to_string(), newline=line_end)
    expected = model.predict_proba(typed)[:, 1]
    assert scores_of(frame[frame.columns[::-1]], model="model.txt") == pytest.approx(expected)


@pytest.mark.parametrize("name", ["model.json", "model.ubj", "model.joblib"])
@pytest.mark.slow
def test_xgboost(name):
    xgboost = pytest.importorskip("xgboost")
    typed = FRAME.astype(dict.fromkeys(TEXTS, "category"))
    model = xgboost.XGBClassifier(n_jobs=1, n_estimators=20, enable_categorical=True).fit(
        typed, FRAUD
    )
    joblib.dump(model, name) if name.endswith("joblib") else model.save_model(name)
    assert scores_of(REORDERED, model=name) == pytest.approx(model.predict_proba(typed)[:, 1])


def test_a_pipeline_whose_classes_run_the_other_way():
    joblib.dump(model := pipeline(FRAUD.map({1: "bad", 0: "good"})), "model.joblib")
    expected = model.predict_proba(FRAME)[:, 0]
    assert scores_of(REORDERED, "bad", model="model.joblib") == pytest.approx(expected)


@pytest.mark.slow
def test_skops():
    pytest.importorskip("skops.io").dump(model := pipeline(), "model.skops")
    assert scores_of(REORDERED, model="model.skops") == pytest.approx(
        model.predict_proba(FRAME)[:, 1]
    )


@pytest.mark.slow
def test_onnx():
    pytest.importorskip("onnxruntime")
    frame = FRAME.rename(columns={"hour of day": "hour"})
    frame = frame.astype({name: np.float32 for name in frame if name not in TEXTS})
    model = pipeline(frame=frame)
    converted = pytest.importorskip("skl2onnx").to_onnx(model, frame[:1])
    Path("model.onnx").write_bytes(converted.SerializeToString())
    found = scores_of(frame[frame.columns[::-1]], model="model.onnx")
    assert found == pytest.approx(model.predict_proba(frame)[:, 1], abs=1e-4)


def test_a_callable_and_an_endpoint_get_rows_and_no_label():
    Path("rules.py").write_text(
        "def risk(rows):\n    assert 'is_fraud' not in rows\n    return rows['amount'] / 1000"
    )
    for name in ("rules.py:risk", "rules:risk"):
        assert scores_of(FRAME, python=name) == pytest.approx(FRAME.amount / 1000)
    with Scripted(lambda _: {"scores": [0.25] * len(FRAME)}) as server:
        assert set(scores_of(FRAME, url=server.url)) == {0.25}
    assert "gift_cards" in server.requests[0]
    with pytest.raises(CrucibleError, match="check that it is running"):
        scores_of(FRAME, url=server.url)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return rows['amount'] * float('nan')", "gave NaN"),
        ("return [0.5]", "one score for each row"),
        ("import ctypes; ctypes.string_at(0)", "ended its process"),
    ],
)
def test_a_model_that_misbehaves_gets_a_clear_message(body, message):
    Path("bad.py").write_text(f"def risk(rows):\n    {body}")
    with pytest.raises(CrucibleError, match=message):
        scores_of(FRAME, python="bad.py:risk")


def test_a_broken_file_and_a_missing_column_are_named():
    Path("model.txt").write_text("tree\nversion=v4\nnonsense")
    with pytest.raises(CrucibleError, match=r"model\.txt failed to load"):
        scores_of(FRAME, model="model.txt")
    joblib.dump(LogisticRegression().fit(FRAME[["amount"]], FRAUD), "model.joblib")
    with pytest.raises(CrucibleError, match="needs the column 'amount'"):
        scores_of(FRAME.drop(columns="amount"), model="model.joblib")


def test_a_model_file_runs_only_in_the_sandbox(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "canary"), "w")

    Path("model.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(CrucibleError, match="PermissionError"):
        scores_of(FRAME, model="model.pkl")
    assert not Path("canary").exists()
    joblib.load("model.pkl").close()
    assert Path("canary").exists()
