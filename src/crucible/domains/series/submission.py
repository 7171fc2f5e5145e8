"""The target as it was submitted, and the false-positive rate that every patch must keep."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.detectors.hosting import Foreign
from crucible.domains.detectors.networks import Matrix, require_families
from crucible.domains.detectors.thresholds import (
    headroom,
    shared_thresholds,
    strongest,
    threshold_for,
)
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.dataset import Dataset, Period
from crucible.domains.series.detector import (
    Detector,
    Model,
    Part,
    host,
    score_throughout,
    scorer,
    train,
)

DEFAULT_RATE = 0.01
CAUTION = 4
"""A patch aims at a rate this many times lower: a series drifts, and its clean windows are few."""


class Submission:
    def __init__(self, config: SeriesConfig, data: Dataset, settings: Settings, seed: int) -> None:
        require_families(config.target.family, config.second_family)
        self._data, self._settings, target = data, settings, config.target
        self._throughout = cache(self._score_throughout)
        self.notes: list[str] = []
        model = self._model(config, seed)
        peaks = data.peaks(self._throughout(model), data.tuning)
        if not np.isfinite(peaks).any():
            raise InputError(
                f"The detector gives no finite score after {data.layout.history} rows. "
                "If it needs to look back further, raise `history`."
            )
        threshold = target.threshold
        if threshold is None:
            rate = target.false_positive_rate or DEFAULT_RATE
            threshold = threshold_for(_bounded(peaks), rate)
            if rate * len(peaks) < 1:
                self.notes.append(
                    f"The threshold is the highest score in only {len(peaks)} clean windows, "
                    "so one unlabelled incident among them would raise it."
                )
        self.detector = Detector(
            layout=data.layout, parts=(Part(model=model, threshold=threshold),)
        )

    def _model(self, config: SeriesConfig, seed: int) -> Model:
        layout, clean = self._data.layout, self._data.tiling(self._data.training)
        if family := config.target.family:
            return train(family, [f"window({layout.window})"], layout, clean, seed)
        hosted = host(model := Foreign.of(config.target), layout, self._settings)
        if hosted.facts.get("unfitted"):
            return hosted.refit(clean.values.tobytes(), seed % 2**32)
        if config.target.model:
            self.notes.append(
                "If the model was fitted on later rows, its false positives are understated."
            )
        return model

    def _score_throughout(self, model: Model) -> Matrix:
        data = self._data
        return score_throughout(
            scorer(model, data.layout, self._settings), data.layout, data.times, data.values
        )

    def scores(self, detector: Detector) -> Matrix:
        """For every row of the series."""
        parts = detector.parts
        return strongest([self._throughout(p.model) for p in parts], [p.threshold for p in parts])

    def _rate(self, period: Period) -> float:
        peaks = self._data.peaks(self.scores(self.detector), period)
        return float((peaks >= self.detector.threshold).mean())

    def calibrate(self, models: Sequence[Model]) -> Detector:
        """Together the models keep round 0's rate, in the training and in the tuning period."""
        limits = []
        for period in (self._data.training, self._data.tuning):
            peaks = [_bounded(self._data.peaks(self._throughout(m), period)) for m in models]
            spare = [headroom(each, CAUTION) for each in peaks]
            limits.append(np.add(shared_thresholds(peaks, self._rate(period)), spare))
        thresholds = np.max(limits, axis=0).tolist()
        parts = (Part(model=m, threshold=t) for m, t in zip(models, thresholds, strict=True))
        return Detector(layout=self._data.layout, parts=tuple(parts))


def _bounded(peaks: Matrix) -> Matrix:
    finite = peaks[np.isfinite(peaks)]
    return peaks.clip(finite.min(), finite.max())
