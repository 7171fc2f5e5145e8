"""A detector's models, features and thresholds, as the record that `export model` writes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, Literal

import lightgbm
import numpy as np

from crucible.core.examination import Settings
from crucible.core.records import Record
from crucible.domains.detectors import networks
from crucible.domains.detectors.hosting import Foreign
from crucible.domains.detectors.thresholds import strongest
from crucible.domains.tabular.columns import Matrix, Schema
from crucible.domains.tabular.config import FamilyName
from crucible.domains.tabular.dataset import Labelled
from crucible.domains.tabular.expressions import Expression
from crucible.domains.tabular.foreign import ForeignModel
from crucible.domains.tabular.search import Score
from crucible.execution.workers import default_count

Parameters = dict[str, Any]

# OpenMP's threads spin while they wait, which on a busy machine is dozens of times slower than one.
_COMMON = {"objective": "binary", "verbose": -1, "force_row_wise": True, "num_threads": 1}
_ROWS_PER_THREAD, _MOST_CATEGORIES = 2000, 30
FAMILIES: dict[str, Parameters] = {
    "lightgbm": {"num_iterations": 100},
    "random_forest": {
        "boosting": "rf",
        "num_iterations": 60,
        "num_leaves": 127,
        "min_data_in_leaf": 5,
        "bagging_fraction": 0.7,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.3,
    },
}


class Trees(Record):
    """A model that Crucible trained, on some of the columns and some features."""

    text: str
    columns: tuple[str, ...]
    features: tuple[str, ...] = ()

    def booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    def ranked_columns(self) -> list[str]:
        """The most telling first."""
        gains = self.booster().feature_importance("gain")[: len(self.columns)]
        return [self.columns[at] for at in np.argsort(-gains, kind="stable")]


class Unsupervised(Record):
    """A model of the honest rows alone."""

    network: networks.Network
    columns: tuple[str, ...]


Model = Trees | Unsupervised | Foreign


class Part(Record):
    model: Model
    threshold: float


class Detector(Record):
    """A row is flagged if any part flags it."""

    format: Literal["crucible-detector-1"] = "crucible-detector-1"
    table: Schema
    parts: tuple[Part, ...]

    @property
    def threshold(self) -> float:
        return self.parts[0].threshold

    def scorer(self, settings: Settings, load: "Callable[..., Score] | None" = None) -> Score:
        scorers = [(load or scorer)(part.model, self.table, settings) for part in self.parts]
        thresholds = [part.threshold for part in self.parts]
        return lambda rows: strongest([score(rows) for score in scorers], thresholds)


def model_inputs(schema: Schema, columns: tuple[str, ...], features: tuple[str, ...]) -> Score:
    chosen = [schema.index[name] for name in columns]
    formulas = [Expression(text, schema, "A feature") for text in features]
    if not formulas and chosen == list(range(len(schema.columns))):
        return lambda rows: rows
    return lambda rows: np.column_stack([rows[:, chosen], *(formula(rows) for formula in formulas)])


@lru_cache(maxsize=8)
def scorer(model: Model, schema: Schema, settings: Settings) -> Score:
    if isinstance(model, Foreign):
        return ForeignModel(model, schema, settings).score
    if isinstance(model, Unsupervised):
        return partial(_outlier_scores, model, schema)
    booster = model.booster()
    inputs = model_inputs(schema, model.columns, model.features)

    def score(rows: Matrix) -> Matrix:
        if len(rows) < 2 * _ROWS_PER_THREAD:
            return predict(rows) if len(rows) else np.zeros(0)
        with ThreadPoolExecutor(default_count()) as threads:
            parts = np.array_split(rows, len(rows) // _ROWS_PER_THREAD)
            return np.concatenate(list(threads.map(predict, parts)))

    def predict(rows: Matrix) -> Matrix:
        return np.asarray(booster.predict(inputs(rows), num_threads=1))

    return score


def train(
    data: Labelled,
    schema: Schema,
    parameters: Parameters,
    columns: tuple[str, ...],
    features: tuple[str, ...] = (),
) -> Trees:
    kinds = [schema.columns[schema.index[name]].kind for name in columns]
    categorical = [at for at, kind in enumerate(kinds) if kind == "category"]
    rows = model_inputs(schema, columns, features)(data.rows)
    examples = lightgbm.Dataset(rows, data.fraud, categorical_feature=categorical, params=_COMMON)
    text = lightgbm.train(parameters | _COMMON, examples).model_to_string()
    return Trees(text=text, columns=columns, features=features)


def train_family(
    family: FamilyName, data: Labelled, schema: Schema, columns: tuple[str, ...], seed: int
) -> Trees | Unsupervised:
    if family == "lightgbm" or family == "random_forest":
        return train(data, schema, FAMILIES[family], columns)
    honest = np.random.default_rng(seed).permutation(np.flatnonzero(~data.fraud))
    rows = _as_numbers(schema, columns, data.rows[honest[: networks.MOST_ROWS]])
    return Unsupervised(network=networks.fit(family, rows, seed), columns=columns)


def _as_numbers(schema: Schema, columns: tuple[str, ...], rows: Matrix) -> Matrix:
    """Categories one-hot, and numbers on a log scale, since amounts have long tails."""
    parts = []
    for at in map(schema.index.__getitem__, columns):
        column, values = schema.columns[at], rows[:, at]
        if column.kind == "category":
            width = min(len(column.categories), _MOST_CATEGORIES)  # further ones share a place
            parts.append(values[:, None] % max(width, 1) == np.arange(width))
        else:
            parts.append(np.arcsinh(values))
    return np.column_stack(parts).astype(float)


def _outlier_scores(model: Unsupervised, schema: Schema, rows: Matrix) -> Matrix:
    parts = np.array_split(rows, len(rows) // networks.MOST_ROWS + 1)
    return np.concatenate(
        [model.network.score(_as_numbers(schema, model.columns, p)) for p in parts]
    )
