"""A user's own detector, and the sandbox that holds it."""

import base64
import json
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from crucible.core.config import ConfigPath
from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.core.extras import require_extra
from crucible.core.records import Record
from crucible.domains.detectors.networks import Matrix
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


class DetectorConfig(Record):
    kinds: ClassVar[tuple[str, ...]] = ("model", "python", "family")

    model: ConfigPath | None = None
    python: str | None = Field(default=None, pattern=r".:\w+$")
    threshold: float | None = Field(default=None, allow_inf_nan=False)
    false_positive_rate: float | None = Field(default=None, gt=0, lt=1)
    folder: ConfigPath = Field(default=Path(), validate_default=True)

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in self.kinds) != 1:
            raise ValueError(f"give exactly one of {', '.join(self.kinds)}")
        if self.threshold is not None and self.false_positive_rate is not None:
            raise ValueError("give either a threshold or a false_positive_rate")
        return self


class Foreign(Record):
    form: Form
    name: str
    content: str = ""
    """The file, in base 64."""
    positive: str = ""
    api_key_env: str | None = None

    @classmethod
    def of(cls, target: DetectorConfig, positive: str = "") -> "Foreign":
        if target.python:
            place = target.python.rpartition(":")[0]
            path = target.folder / (place if place.endswith(".py") else f"{place}.py")
            if not place.endswith(".py") and not path.exists():  # an installed module
                return cls(form="python", name=target.python, positive=positive)
        path = target.model or path
        if not (form := "python" if target.python else _FORMS.get(path.suffix.lower())):
            raise InputError(f"{path.name} is of no known kind: end it in {', '.join(_FORMS)}.")
        try:
            if path.stat().st_size > MAX_MODEL_BYTES:
                raise InputError(
                    f"{path} is over {MAX_MODEL_BYTES >> 20} MB, the limit for a model."
                )
            content = base64.b64encode(path.read_bytes()).decode()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        return cls(form=form, name=target.python or path.name, content=content, positive=positive)


class Hosted:
    """A model in a guest, whose `load` takes its form, content and name, and then `details`."""

    _loaded: ClassVar[dict[object, "Hosted"]] = {}  # one sandbox holds one model

    def __init__(self, foreign: Foreign, guest: str, settings: Settings, *details: object) -> None:
        self._foreign, self._details = foreign, details
        self._sandbox = warm_sandbox("model", (guest,), settings)
        self._load()

    def _load(self) -> None:
        foreign = self._foreign
        if library := _EXTRAS.get(foreign.form):
            require_extra(foreign.form, f"The model {foreign.name}", library)
        self._sandbox.restart()
        self._loaded[self._sandbox] = self
        content = base64.b64decode(foreign.content)
        self.facts = self._ask("load", foreign.form, content, foreign.name, *self._details)

    def score(self, *arguments: object) -> Matrix:
        return np.frombuffer(base64.b64decode(self._ask("score", *arguments)))

    def refit(self, *arguments: object) -> Foreign:
        content = self._ask("refit", *arguments, cpu=TRAINING_SECONDS)
        return self._foreign.model_copy(update={"form": "joblib", "content": str(content)})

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
        problem = str(reply.get("problem")).rstrip(".")
        raise InputError(
            f"The model {self._foreign.name} failed to {operation}: {problem}. Check `target`."
        )
