"""What the guests that hold a user's detector have in common. This runs in the sandbox."""

import base64
import io
import json
import os
import pkgutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from crucible.sandbox.warm import emit

Saved = tuple[str, bytes, str, str]
"""A model's form, its file's content, its name, and the folder of its other files."""


def reported(operation: Callable[..., object]) -> Callable[..., None]:
    """Sends the operation's result, or else what went wrong, to the host."""

    def run(*arguments: object) -> None:
        try:
            emit(json.dumps({"result": operation(*arguments)}))
        except BaseException as error:
            problem = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
            emit(json.dumps({"problem": problem}))

    return run


def enter(home: str) -> None:
    """Its files lie as they did around the config, and so do the modules that MLflow kept."""
    os.chdir(home)
    sys.path[:0] = [home, *map(str, Path(home).glob("**/code"))]


def load_object(saved: Saved) -> Any:
    """The object in a pickle or a skops file, or the one that a Python name stands for."""
    form, content, name, home = saved
    if form == "joblib":
        import joblib

        return on_one_thread(joblib.load(io.BytesIO(content)))
    if form == "skops":
        from skops import io as skops

        return on_one_thread(skops.loads(content, trusted=skops.get_untrusted_types(data=content)))
    if not content:
        return pkgutil.resolve_name(name)
    place, _, wanted = name.rpartition(":")
    file = Path(home, place.removesuffix(".py") + ".py")
    sys.path.insert(0, str(file.parent))
    module = sys.modules[file.stem if file.stem not in sys.modules else "target"] = ModuleType(
        file.stem
    )
    module.__file__ = str(file)
    exec(compile(content, file.name, "exec"), vars(module))
    return getattr(module, wanted)


def parts_of(model: Any) -> list[Any]:
    """It, and the estimators inside it, fitted ones too."""
    found = [model]
    seen = set()
    for each in found:
        inner = vars(each).values() if hasattr(each, "get_params") else each
        if id(each) not in seen and (hasattr(each, "get_params") or type(each) in (list, tuple)):
            seen.add(id(each))
            found += (i for i in inner if hasattr(i, "get_params") or type(i) in (list, tuple))
    return [each for each in found if hasattr(each, "get_params") and not isinstance(each, type)]


def on_one_thread(model: Any) -> Any:
    for part in parts_of(model):
        if "n_jobs" in vars(part):
            part.n_jobs = 1
        if type(part).__name__ == "CatBoostClassifier":
            part.predict_proba = partial(type(part).predict_proba, part, thread_count=1)
    return model


def pickled(model: object) -> str:
    import joblib

    joblib.dump(model, file := io.BytesIO(), 3)
    return base64.b64encode(file.getvalue()).decode()


def packed(scores: Any) -> str:
    return base64.b64encode(np.asarray(scores, dtype=float).tobytes()).decode()


def is_pyod(model: Any) -> bool:
    last_step = model.steps[-1][1] if hasattr(model, "steps") else model
    return hasattr(last_step, "decision_scores_")


def is_outlier_detector(model: Any) -> bool:
    return is_pyod(model) or hasattr(model, "score_samples")


def outlier_scores(model: Any, rows: Any) -> Any:
    """PyOD scores an outlier high, and scikit-learn scores it low."""
    return model.decision_function(rows) if is_pyod(model) else -model.score_samples(rows)


def input_width(model: Any) -> int | None:
    """PyOD keeps it, if at all, on the estimator that it wraps."""
    holders = (model, *vars(model).values())
    return next((each.n_features_in_ for each in holders if hasattr(each, "n_features_in_")), None)
