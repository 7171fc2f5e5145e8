"""The guest that holds a user's detector. It is given stretches, and never a label."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from crucible.domains.detectors.guest import (
    input_width,
    is_outlier_detector,
    opened,
    outlier_scores,
    packed,
    pickled,
    report,
)

_held = SimpleNamespace()


def load(form: str, content: bytes, name: str, shape: dict[str, Any]) -> None:
    """Reports whether it is a class, which has still to be fitted."""

    def work() -> object:
        vars(_held).update(shape, model=(model := opened(form, content, name)))
        if not isinstance(model, type) and not is_outlier_detector(model) and not callable(model):
            raise TypeError(f"{type(model).__name__} is no function and no fitted outlier detector")
        return {"unfitted": isinstance(model, type)}

    report(work)


def _stretches(values: bytes) -> Any:
    return np.frombuffer(values).reshape(-1, _held.history + _held.body, len(_held.channels))


def _windows(values: bytes, width: int | None) -> Any:
    """For each row of a body its latest values: the oldest first, and a row's channels together."""
    channels = len(_held.channels)
    length, odd = divmod(width or _held.window * channels, channels)
    if odd or length > _held.history:
        raise ValueError(
            f"its {width} inputs are not up to {_held.history} rows of {channels} values"
        )
    views = sliding_window_view(_stretches(values), length, axis=1)[:, -_held.body :]
    return views.swapaxes(2, 3).reshape(-1, length * channels)


def _call(times: Any, values: Any) -> Any:
    index = pd.DatetimeIndex(times.astype("datetime64[ms]"), name=_held.time)
    scores = np.asarray(_held.model(pd.DataFrame(values, index, list(_held.channels))), dtype=float)
    if len(scores.shape) not in (1, 2) or len(scores) != len(times):
        raise ValueError("it must give one score for each row")
    return np.fmax.reduce(scores.reshape(len(times), -1), axis=1)[-_held.body :]


def score(times: bytes, values: bytes) -> None:
    def work() -> object:
        model = _held.model
        if is_outlier_detector(model):
            rows = _windows(values, input_width(model))
            if hasattr(model, "feature_names_in_"):
                rows = pd.DataFrame(rows, columns=_names(list(model.feature_names_in_)))
                rows = rows[model.feature_names_in_]
            return packed(outlier_scores(model, rows))
        stretches = _stretches(values)
        clocks = np.frombuffer(times, np.int64).reshape(len(stretches), -1)
        return packed([_call(*stretch) for stretch in zip(clocks, stretches, strict=True)])

    report(work)


def _names(theirs: list[str]) -> list[str]:
    """A model of single rows gets its columns by name, in whatever order it was fitted."""
    return list(_held.channels) if set(theirs) == set(_held.channels) else theirs


def refit(values: bytes, seed: int) -> None:
    def work() -> object:
        np.random.seed(seed)  # what scikit-learn and PyOD draw from unless told otherwise
        (model := _held.model()).fit(_windows(values, None))
        return pickled(model)

    report(work)
