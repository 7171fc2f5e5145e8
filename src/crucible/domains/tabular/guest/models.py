"""The guest that holds a user's model. It is given rows, and never a held-out label."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from crucible.domains.detectors import guest
from crucible.domains.tabular.guest import spellings
from crucible.domains.tabular.guest.columns import Column, Row, Schema
from crucible.io.spelling import plain_name, plain_value

Predict = Callable[[pd.DataFrame], Any]

_held = SimpleNamespace()


@guest.reported
def load(saved: guest.Saved, columns: list[Row], positive: str) -> object:
    """What is known of the model: its `notes`, and how it can be trained again."""
    form, content, name, home = saved
    guest.enter(home)
    _held.schema = Schema(tuple(Column(**column) for column in columns))
    _held.facts = {"notes": [], "names_its_classes": form in ("python", "mlflow")}
    _held.positive = positive
    _held.respellings = {}
    if form in _LOADERS:
        _held.predict = _LOADERS[form](content)
    elif form == "mlflow":
        import mlflow.pyfunc

        _held.predict = mlflow.pyfunc.load_model(name).predict
    else:
        model = guest.load_object(saved)
        _held.predict = model if form == "python" else _estimator(model)
    return _held.facts


def _spell_as(known: spellings.Known) -> None:
    _held.respellings = spellings.respellings(_held.schema, known)
    _held.facts["notes"] += (note for each in _held.respellings.values() for note in each.note())


def _frame(rows: bytes) -> pd.DataFrame:
    schema: Schema = _held.schema
    codes = np.frombuffer(rows).reshape(-1, len(schema.columns))
    frame = schema.frame(codes)
    for at, respell in _held.respellings.items():
        frame[schema.columns[at].name] = respell(codes[:, at])
    return frame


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
        _held.facts["notes"].append(note)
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
    _held.facts["names_its_classes"] = _held.positive in spelled
    return spelled.index(_held.positive) if _held.positive in spelled else 1


def _as_categories(frame: pd.DataFrame, known: spellings.Known) -> pd.DataFrame:
    """Where the model does not list them, in the order that pandas would give the whole column."""
    texts = (c for c in _held.schema.columns if c.kind == "category")
    whole = {
        plain_name(c.name): pd.Categorical(c.as_read(np.arange(len(c.categories), dtype=float)))
        for c in texts
    }
    frame = frame.copy()
    for name in map(str, frame.columns):
        if name in known:
            frame[name] = pd.Categorical(
                frame[name].where(frame[name].isin(known[name])), list(known[name])
            )
        elif plain_name(name) in whole and frame[name].dtype.kind not in "biuf":
            frame[name] = frame[name].astype(whole[plain_name(name)].dtype)
    return frame


def _lightgbm(content: bytes) -> Predict:
    import lightgbm

    return _booster(lightgbm.Booster(model_str=content.decode("utf-8-sig").replace("\r\n", "\n")))


def _known_to_lightgbm(booster: Any) -> dict[str, list[Any]]:
    """It keeps a list for each column of categories, but not always which column that is."""
    names = booster.feature_name()
    levels = booster.pandas_categorical or []
    declared = booster.params.get("categorical_feature") or booster.params.get("categorical_column")
    if not isinstance(declared, list) or len(declared) != len(levels):
        texts = {plain_name(c.name) for c in _held.schema.columns if c.kind == "category"}
        declared = [at for at, name in enumerate(names) if plain_name(name) in texts]
    return {names[at]: known for at, known in zip(declared, levels, strict=False)}


def _booster(booster: Any) -> Predict:
    names = booster.feature_name()
    pick = _by_name(None if names[0] == "Column_0" else names, len(names))
    _held.facts["lightgbm"] = booster.params
    _spell_as(known := _known_to_lightgbm(booster))

    def predict(frame: pd.DataFrame) -> Any:
        frame = _as_categories(pick(frame), known)
        for name in known:
            frame[name] = frame[name].cat.codes.where(frame[name].notna())
        return booster.predict(frame.to_numpy(dtype=float, na_value=np.nan), num_threads=1)

    return predict


def _xgboost(content: bytes) -> Predict:
    import xgboost

    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(content))
    pick = _by_name(booster.feature_names, booster.num_features())
    _spell_as(known := dict(spellings.known_to_xgboost(booster)))
    # Early stopping keeps the trees that came after the best one.
    trees = (0, int(booster.attr("best_iteration") or -1) + 1)

    def predict(frame: pd.DataFrame) -> Any:
        frame = _as_categories(pick(frame), known)
        kinds = zip(frame, booster.feature_types or (), strict=False)
        frame = frame.astype({name: "category" for name, kind in kinds if kind == "c"})
        rows = xgboost.DMatrix(frame, enable_categorical=True, nthread=1)
        return booster.predict(rows, validate_features=False, iteration_range=trees)

    return predict


def _catboost(content: bytes) -> Predict:
    import catboost

    return _estimator(guest.on_one_thread(catboost.CatBoostClassifier().load_model(blob=content)))


def _for_catboost(model: Any) -> Predict:
    """It takes a category as text or a whole number, and never as missing."""
    names = model.feature_names_
    pick = _by_name(None if names[0] == "0" else names, len(names))
    _held.respellings = spellings.never_missing(_held.schema)

    def prepare(frame: pd.DataFrame) -> pd.DataFrame:
        picked: pd.DataFrame = pick(frame).copy()
        for name in picked.columns[model.get_cat_feature_indices()]:
            picked[name] = picked[name].astype(object).map(str)
        return picked

    return prepare


def _for_boosted(model: Any, pick: Predict) -> Predict:
    if type(model).__module__.startswith("lightgbm"):
        known = _known_to_lightgbm(model.booster_)
    else:
        known = dict(spellings.known_to_xgboost(model.get_booster()))
    _spell_as(known)
    return lambda frame: _as_categories(pick(frame), known)


def _estimator(model: Any) -> Predict:
    if type(model).__name__ == "Booster":
        is_lightgbm = type(model).__module__.startswith("lightgbm")
        return _booster(model) if is_lightgbm else _xgboost(model.save_raw())
    library = type(model).__module__.partition(".")[0]
    if library == "catboost":
        _held.prepare = _for_catboost(model)
    else:
        names = getattr(model, "feature_names_in_", None)
        width = guest.input_width(model) or len(_held.schema.columns)
        # A pipeline may well drop an id that it was fitted with; if not, it will say so itself.
        pick = _by_name(
            None if names is None else list(names), width, optional=hasattr(model, "steps")
        )
        _spell_as(spellings.known_to_pipeline(model))
        _held.prepare = _for_boosted(model, pick) if library in ("lightgbm", "xgboost") else pick
    if guest.is_outlier_detector(model):
        _held.facts["names_its_classes"] = True
        return lambda frame: guest.outlier_scores(model, _held.prepare(frame))
    _held.estimator = model
    _held.facts["refit"] = library != "catboost"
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
    first, *_, last = session.get_outputs() * 2
    # scikit-learn's outlier detectors give these two outputs, and score an outlier low.
    scores_outliers = (first.name, last.name) == ("label", "scores")
    _held.facts["names_its_classes"] = scores_outliers or first.type == "tensor(string)"

    def predict(frame: pd.DataFrame) -> Any:
        frame = pick(frame)
        feed = {}
        for each in inputs:
            columns = frame if whole else frame[[each.name]]
            is_text = each.type not in kinds
            feed[each.name] = (
                columns.map(str).to_numpy(object) if is_text else columns.to_numpy(kinds[each.type])
            )
        labels, *_, output = session.run(None, feed) * 2
        if isinstance(output, list):  # one mapping from class to probability for each row
            positive = list(output[0])[_positive_index(list(output[0]))]
            return [row[positive] for row in output]
        if scores_outliers:
            return -output
        if first.type == "tensor(string)":  # the likelier column belongs to the label that it gave
            is_positive = np.array([plain_value(label) == _held.positive for label in labels])
            return np.where(is_positive, output.max(axis=1), output.min(axis=1))
        return output

    return predict


_LOADERS = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost, "onnx": _onnx}
