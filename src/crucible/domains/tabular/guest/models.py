"""The guest that holds a user's model. It is given rows, and never a held-out label."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from crucible.domains.detectors import guest
from crucible.domains.tabular.guest.columns import Column, Row, Schema
from crucible.io.spelling import plain_name, plain_value

Predict = Callable[[pd.DataFrame], Any]

_held = SimpleNamespace()


@guest.reported
def load(form: str, content: bytes, name: str, columns: list[Row], positive: str) -> object:
    """What is known of the model: its `notes`, and how it can be trained again."""
    _held.schema = Schema(tuple(Column(**column) for column in columns))
    _held.facts = {"notes": []}
    _held.positive = positive
    if form in _LOADERS:
        _held.predict = _LOADERS[form](content)
    else:
        model = guest.load_object(form, content, name)
        _held.predict = model if form == "python" else _estimator(model)
    return _held.facts


def _frame(rows: bytes) -> pd.DataFrame:
    schema: Schema = _held.schema
    return schema.frame(np.frombuffer(rows).reshape(-1, len(schema.columns)))


@guest.reported
def score(rows: bytes) -> str:
    scores = np.asarray(_held.predict(_frame(rows)), dtype=float)
    return guest.packed(scores[:, -1] if scores.ndim == 2 else scores)


@guest.reported
def refit(rows: bytes, fraud: bytes) -> str:
    """A scikit-learn estimator, trained afresh with its own parameters."""
    from sklearn.base import clone

    classes = _held.estimator.classes_
    positive = _positive_index(classes)
    labels = np.where(np.frombuffer(fraud, bool), classes[positive], classes[1 - positive])
    return guest.pickled(clone(_held.estimator).fit(_held.prepare(_frame(rows)), labels))


def _by_name(names: Sequence[str] | None, count: int, *, optional: bool = False) -> Predict:
    """Picks and renames the table's columns to be the model's."""
    known = {plain_name(column.name): column.name for column in _held.schema.columns}
    if names is None:
        if count != len(known):
            raise ValueError(f"it takes {count} unnamed columns, and the table has {len(known)}")
        note = "The model names no columns, so they are given in the file's order."
        _held.facts["notes"] = [note]
        return lambda frame: frame
    present = [name for name in names if plain_name(name) in known]
    if len(present) < len(names) and not optional:
        absent = next(name for name in names if name not in present)
        raise ValueError(f"it needs the column {absent!r}, which is absent, ignored or a text id")
    return lambda frame: frame[[known[plain_name(n)] for n in present]].set_axis(present, axis=1)


def _positive_index(classes: Sequence[Any]) -> int:
    spelled = list(map(plain_value, classes))
    if len(spelled) != 2:
        raise ValueError(f"it has {len(spelled)} classes, not two")
    return spelled.index(_held.positive) if _held.positive in spelled else 1


def _as_categories(frame: pd.DataFrame) -> pd.DataFrame:
    texts = [c for c in _held.schema.columns if c.kind == "category"]
    kinds = {plain_name(c.name): pd.CategoricalDtype(list(c.categories)) for c in texts}
    wanted = (name for name in frame if plain_name(name) in kinds and frame[name].dtype != bool)
    return frame.astype({name: kinds[plain_name(name)] for name in wanted})


def _lightgbm(content: bytes) -> Predict:
    import lightgbm

    return _booster(lightgbm.Booster(model_str=content.decode("utf-8-sig").replace("\r\n", "\n")))


def _booster(booster: Any) -> Predict:
    names = booster.feature_name()
    pick = _by_name(None if names[0] == "Column_0" else names, len(names))
    _held.facts["lightgbm"] = booster.params
    levels = booster.pandas_categorical or []

    def predict(frame: pd.DataFrame) -> Any:
        frame = pick(frame)
        declared = booster.params.get("categorical_feature") or []
        texts = [at for at, kind in enumerate(frame.dtypes) if kind.kind not in "iufb"]
        categorical = declared if len(declared) == len(levels) else texts
        for at, known in zip(categorical, levels, strict=False):
            column = Column("", "category", categories=tuple(map(str, known)))
            frame.isetitem(at, column.encode(frame.iloc[:, at]))
        return booster.predict(frame.to_numpy(dtype=float, na_value=np.nan))

    return predict


def _xgboost(content: bytes) -> Predict:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(content))
    pick = _by_name(booster.feature_names, booster.num_features())

    def predict(frame: pd.DataFrame) -> Any:
        frame = _as_categories(pick(frame))
        kinds = zip(frame, booster.feature_types or (), strict=False)
        frame = frame.astype({name: "category" for name, kind in kinds if kind == "c"})
        rows = xgboost.DMatrix(frame, enable_categorical=True)
        return booster.predict(rows, validate_features=False)

    return predict


def _estimator(model: Any) -> Predict:
    if type(model).__name__ == "Booster":
        is_lightgbm = type(model).__module__.startswith("lightgbm")
        return _booster(model) if is_lightgbm else _xgboost(model.save_raw())
    names = getattr(model, "feature_names_in_", None)
    width = guest.input_width(model) or len(_held.schema.columns)
    # A pipeline may well drop an id that it was fitted with; if not, it will say so itself.
    pick = _by_name(None if names is None else list(names), width, optional=hasattr(model, "steps"))
    if guest.is_outlier_detector(model):
        return lambda frame: guest.outlier_scores(model, pick(frame))
    boosted = type(model).__module__.startswith(("lightgbm", "xgboost"))
    _held.prepare = (lambda frame: _as_categories(pick(frame))) if boosted else pick
    _held.estimator = model
    _held.facts["refit"] = True
    positive = _positive_index(model.classes_)
    if hasattr(model, "predict_proba"):
        return lambda frame: model.predict_proba(_held.prepare(frame))[:, positive]
    return lambda frame: model.decision_function(_held.prepare(frame)) * (2 * positive - 1)


def _onnx(content: bytes) -> Predict:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    whole = len(inputs) == 1 and inputs[0].shape[-1] != 1
    pick = _by_name(None if whole else [each.name for each in inputs], inputs[0].shape[-1])
    kinds = {"tensor(float)": np.float32, "tensor(double)": float, "tensor(int64)": np.int64}

    def predict(frame: pd.DataFrame) -> Any:
        frame = pick(frame)
        feed = {}
        for each in inputs:
            columns = frame if whole else frame[[each.name]]
            feed[each.name] = columns.to_numpy(kinds.get(each.type, object))
        output = session.run(None, feed)[-1]
        if isinstance(output, list):  # one mapping from class to probability for each row
            positive = list(output[0])[_positive_index(list(output[0]))]
            return [row[positive] for row in output]
        return output

    return predict


_LOADERS = {"lightgbm": _lightgbm, "xgboost": _xgboost, "onnx": _onnx}
