"""A series' detector, as the record that `export model` writes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.core.records import Record
from crucible.domains.detectors import networks
from crucible.domains.detectors.hosting import Foreign, Hosted
from crucible.domains.detectors.networks import Family, Matrix, Network
from crucible.domains.detectors.thresholds import strongest
from crucible.domains.series.features import features_of, parse_feature
from crucible.domains.series.layout import Layout, Stretches
from crucible.domains.series.times import Times

Score = Callable[[Stretches], Matrix]
"""By stretch and row of its body."""

_ROWS_AT_ONCE = 15_000


class Fitted(Record):
    features: tuple[str, ...]
    network: Network


Model = Fitted | Foreign


class Part(Record):
    model: Model
    threshold: float


class Detector(Record):
    """A row alarms if any part does."""

    format: Literal["crucible-series-detector-1"] = "crucible-series-detector-1"
    layout: Layout
    parts: tuple[Part, ...]

    @model_validator(mode="after")
    def _has_known_features(self) -> Self:
        fitted = (part.model for part in self.parts if isinstance(part.model, Fitted))
        if not all(parse_feature(text, self.layout) for each in fitted for text in each.features):
            raise ValueError("it has an unknown feature")
        return self

    @property
    def threshold(self) -> float:
        return self.parts[0].threshold

    def scorer(self, settings: Settings) -> Score:
        scorers = [scorer(part.model, self.layout, settings) for part in self.parts]
        thresholds = [part.threshold for part in self.parts]
        return lambda stretches: strongest([score(stretches) for score in scorers], thresholds)


def train(
    family: Family, features: Sequence[str], layout: Layout, clean: Stretches, seed: int
) -> Fitted:
    network = networks.fit(family, features_of(layout, features, clean), seed)
    return Fitted(features=tuple(features), network=network)


def host(model: Foreign, layout: Layout, settings: Settings) -> Hosted:
    if model.form not in ("joblib", "skops", "python"):
        raise InputError(f"For a series, save {model.name} with joblib or skops, or use `python:`.")
    shape = layout.model_dump(include={"time", "channels", "window", "history", "body"})
    return Hosted(model, "crucible.domains.series.guest", settings, shape)


@lru_cache(maxsize=16)
def scorer(model: Model, layout: Layout, settings: Settings) -> Score:
    """A score that is not a number is minus infinity, which never alarms."""
    hosted = host(model, layout, settings) if isinstance(model, Foreign) else None

    def some(stretches: Stretches) -> Matrix:
        if isinstance(model, Fitted):
            return model.network.score(features_of(layout, model.features, stretches))
        assert hosted
        scores = hosted.score(stretches.times.tobytes(), stretches.values.tobytes())
        if len(scores) != len(stretches.times) * layout.body:
            raise InputError(f"The model {model.name} must give one score for each row.")
        return scores

    def score(stretches: Stretches) -> Matrix:
        size = max(1, _ROWS_AT_ONCE // (layout.history + layout.body))
        lots = (stretches.take(slice(at, at + size)) for at in range(0, len(stretches.times), size))
        scores = np.concatenate([np.zeros(0), *map(some, lots)]).reshape(-1, layout.body)
        return np.where(np.isnan(scores), -np.inf, scores)

    return score


def score_throughout(score: Score, layout: Layout, times: Times, values: Matrix) -> Matrix:
    """A score for every row, by the same stretches that attacks are scored in."""
    stretches = layout.cut(times, values, np.arange(layout.history, len(times), layout.body))
    return np.concatenate([np.full(layout.history, -np.inf), score(stretches).ravel()])[
        : len(times)
    ]
