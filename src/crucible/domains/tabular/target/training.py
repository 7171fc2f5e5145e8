"""Train the families of models that Crucible offers for tables."""

from typing import Any

import lightgbm
import numpy as np

from crucible.domains.detectors.target.training import MOST_ROWS, fit
from crucible.domains.tabular.common.rows import Labelled
from crucible.domains.tabular.config import FamilyName
from crucible.domains.tabular.guest.columns import Schema
from crucible.domains.tabular.target.detector import Trees, Unsupervised, as_numbers, model_inputs
from crucible.domains.tabular.target.user_model import UserScorer

Parameters = dict[str, Any]
Retraining = Parameters | UserScorer | None
"""How a target is trained again, if it can be: as trees, or by its own code."""

# OpenMP's threads spin while they wait, which on a busy machine is dozens of times slower than one.
_COMMON = {"objective": "binary", "verbose": -1, "force_row_wise": True, "num_threads": 1}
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


def train_trees(
    data: Labelled,
    schema: Schema,
    parameters: Parameters,
    columns: tuple[str, ...],
    features: tuple[str, ...] = (),
) -> Trees:
    numeric = set(schema.numeric)
    categorical = [at for at, name in enumerate(columns) if name not in numeric]
    rows = model_inputs(schema, columns, features)(data.rows)
    examples = lightgbm.Dataset(rows, data.fraud, categorical_feature=categorical, params=_COMMON)
    text = lightgbm.train(parameters | _COMMON, examples).model_to_string()
    return Trees(text=text, columns=columns, features=features)


def train_family(
    family: FamilyName, data: Labelled, schema: Schema, columns: tuple[str, ...], seed: int
) -> Trees | Unsupervised:
    if family == "lightgbm" or family == "random_forest":
        return train_trees(data, schema, FAMILIES[family], columns)
    honest = np.random.default_rng(seed).permutation(np.flatnonzero(~data.fraud))
    rows = as_numbers(schema, columns, data.rows[honest[:MOST_ROWS]])
    return Unsupervised(network=fit(family, rows, seed), columns=columns)
