"""The target as it was submitted, and the false-positive rate that every patch must keep."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.detectors.common import Matrix
from crucible.domains.detectors.spec import parts_of, shared_thresholds, threshold_for
from crucible.domains.detectors.target.detector import strongest
from crucible.domains.detectors.target.hosting import UserModel
from crucible.domains.detectors.target.training import require_families
from crucible.domains.series.config import SeriesConfig, SeriesTargetConfig
from crucible.domains.series.spec.dataset import SeriesData
from crucible.domains.series.target.detector import (
    Model,
    SeriesDetector,
    in_sandbox,
    score_throughout,
    scorer,
    train,
)

DEFAULT_RATE = 0.01
CAUTION = 4
"""A patch aims at a rate this many times lower: a series drifts, and its clean windows are few."""


class SeriesSubmission:
    def __init__(
        self, config: SeriesConfig, data: SeriesData, settings: Settings, seed: int
    ) -> None:
        target = config.target
        require_families(target.family, config.second_family)
        self._data = data
        self._settings = settings
        self._throughout = cache(self._score_throughout)
        self.notes: list[str] = []
        model = self._model(target, seed)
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
        self.detector = SeriesDetector(layout=data.layout, parts=parts_of([model], [threshold]))

    def _model(self, target: SeriesTargetConfig, seed: int) -> Model:
        layout = self._data.layout
        clean = self._data.tiling(self._data.training)
        if target.family:
            return train(target.family, [f"window({layout.window})"], layout, clean, seed)
        model = UserModel.of(target)
        sandboxed = in_sandbox(model, layout, self._settings)
        if sandboxed.facts.get("unfitted"):
            return sandboxed.refit(clean.values.tobytes(), seed % 2**32)
        if target.model:
            note = "If the model was fitted on later rows, its false positives are understated."
            self.notes.append(note)
        return model

    def _score_throughout(self, model: Model) -> Matrix:
        score = scorer(model, self._data.layout, self._settings)
        return score_throughout(score, self._data.layout, self._data.times, self._data.values)

    def scores(self, detector: SeriesDetector) -> Matrix:
        """For every row of the series."""
        return strongest(detector.parts, [self._throughout(part.model) for part in detector.parts])

    def calibrate(self, models: Sequence[Model]) -> SeriesDetector:
        """Together the models keep round 0's rate, in the training and in the tuning period."""
        data = self._data
        submitted = self.scores(self.detector)
        limits = []
        for period in (data.training, data.tuning):
            alarmed = data.peaks(submitted, period) >= self.detector.parts[0].threshold
            peaks = [_bounded(data.peaks(self._throughout(model), period)) for model in models]
            thresholds = shared_thresholds(peaks, float(alarmed.mean()))
            limits.append(np.add(thresholds, list(map(_headroom, peaks))))
        parts = parts_of(models, np.max(limits, axis=0).tolist())
        return SeriesDetector(layout=data.layout, parts=parts)


def _bounded(peaks: Matrix) -> Matrix:
    finite = peaks[np.isfinite(peaks)]
    return peaks.clip(finite.min(), finite.max())


def _headroom(peaks: Matrix) -> float:
    """What a threshold must rise by to flag `CAUTION` times fewer, in an exponential tail."""
    tail_starts = np.quantile(peaks, 0.8)
    return float((peaks[peaks >= tail_starts] - tail_starts).mean() * np.log(CAUTION))
