"""What the guests that hold a user's detector have in common. This runs in the sandbox."""

import base64
import io
import json
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from crucible.sandbox.warm import emit


def reported(operation: Callable[..., object]) -> Callable[..., None]:
    """Sends the operation's result, or else what went wrong, to the host."""

    def run(*arguments: object) -> None:
        try:
            emit(json.dumps({"result": operation(*arguments)}))
        except BaseException as error:
            problem = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
            emit(json.dumps({"problem": problem}))

    return run


def load_object(form: str, content: bytes, name: str) -> Any:
    """The object in a pickle or a skops file, or the one that a Python name stands for."""
    if form == "joblib":
        import joblib

        return joblib.load(io.BytesIO(content))
    if form == "skops":
        from skops import io as skops

        return skops.loads(content, trusted=skops.get_untrusted_types(data=content))
    if not content:
        return pkgutil.resolve_name(name)
    names: dict[str, Any] = {"__name__": "target"}
    exec(compile(content, "the target", "exec"), names)
    return names[name.rpartition(":")[2]]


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
