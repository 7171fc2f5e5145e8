"""A user's own detector, and the sandbox that holds it."""

import base64
import json
from typing import Any, ClassVar, Literal, Self

import numpy as np

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.core.extras import require_extra
from crucible.core.records import Record
from crucible.domains.detectors.common import Matrix
from crucible.domains.detectors.config import DetectorConfig
from crucible.sandbox.pool import warm_sandbox

MAX_MODEL_BYTES = 200 << 20
SECONDS, TRAINING_SECONDS = 120, 500
Form = Literal["lightgbm", "xgboost", "joblib", "skops", "onnx", "python", "url"]
_FORMS: dict[str, Form] = {
    **dict.fromkeys((".txt", ".lgb", ".lgbm"), "lightgbm"),
    **dict.fromkeys((".json", ".ubj", ".xgb"), "xgboost"),
    **dict.fromkeys((".joblib", ".pkl", ".pickle"), "joblib"),
    ".skops": "skops",
    ".onnx": "onnx",
}
_EXTRAS = {"xgboost": "xgboost", "skops": "skops", "onnx": "onnxruntime"}


class UserModel(Record):
    form: Form
    name: str
    content: str = ""
    """The file, in base 64."""
    positive: str = ""
    api_key_env: str | None = None

    @classmethod
    def of(cls, target: DetectorConfig, positive: str = "") -> Self:
        if target.python:
            place = target.python.rpartition(":")[0]
            path = target.folder / (place if place.endswith(".py") else f"{place}.py")
            if not place.endswith(".py") and not path.exists():  # an installed module
                return cls(form="python", name=target.python, positive=positive)
        path = target.model or path
        form = "python" if target.python else _FORMS.get(path.suffix.lower())
        if not form:
            raise InputError(f"{path.name} is of no known kind: end it in {', '.join(_FORMS)}.")
        try:
            if path.stat().st_size > MAX_MODEL_BYTES:
                limit = f"{MAX_MODEL_BYTES >> 20} MB"
                raise InputError(f"{path} is over {limit}, the limit for a model.")
            content = base64.b64encode(path.read_bytes()).decode()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        return cls(form=form, name=target.python or path.name, content=content, positive=positive)


class SandboxedModel:
    """A model in a guest, whose `load` takes its form, content and name, and then `details`."""

    _loaded: ClassVar[dict[object, "SandboxedModel"]] = {}  # one sandbox holds one model

    def __init__(self, model: UserModel, guest: str, settings: Settings, *details: object) -> None:
        self._model = model
        self._details = details
        self._sandbox = warm_sandbox("model", (guest,), settings)
        self._load()

    def _load(self) -> None:
        model = self._model
        if library := _EXTRAS.get(model.form):
            require_extra(model.form, f"The model {model.name}", library)
        self._sandbox.restart()
        self._loaded[self._sandbox] = self
        content = base64.b64decode(model.content)
        self.facts = self._ask("load", model.form, content, model.name, *self._details)

    def score(self, *arguments: object) -> Matrix:
        return np.frombuffer(base64.b64decode(self._ask("score", *arguments)))

    def refit(self, *arguments: object) -> UserModel:
        content = self._ask("refit", *arguments, cpu=TRAINING_SECONDS)
        return self._model.model_copy(update={"form": "joblib", "content": str(content)})

    def _ask(self, operation: str, *arguments: object, cpu: float = SECONDS) -> Any:
        if self._loaded[self._sandbox] is not self or not self._sandbox.alive:
            self._load()
        lines, ending = self._sandbox.ask(operation, *arguments, cpu=cpu)
        try:
            reply = dict(json.loads(lines[-1]))
        except (IndexError, ValueError, TypeError):
            reply = {"problem": f"it {ending.value}"}
        if "result" in reply:
            return reply["result"]
        problem = f"failed to {operation}: {reply.get('problem')}".rstrip(".")
        raise InputError(f"The model {self._model.name} {problem}. Check `target`.")
