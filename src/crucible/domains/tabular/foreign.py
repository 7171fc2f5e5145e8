"""A user's own model: a file or a callable in the sandbox, or an endpoint."""

import base64
import json
import os
import urllib.request
from dataclasses import asdict
from http.client import HTTPException
from typing import Any, Literal

import numpy as np

from crucible.core.errors import InputError
from crucible.core.protocols import Settings
from crucible.core.records import Record
from crucible.domains.tabular.columns import Matrix, Schema
from crucible.domains.tabular.config import TargetConfig
from crucible.domains.tabular.dataset import Labelled
from crucible.sandbox.pool import warm_sandbox

GUEST = ("crucible.domains.tabular.guest",)
MAX_MODEL_BYTES = 200 << 20
SANDBOX_ROWS, ENDPOINT_ROWS = 50_000, 1000
SECONDS, TRAINING_SECONDS = 120, 500
Form = Literal["lightgbm", "xgboost", "joblib", "skops", "onnx", "python", "url"]
_FORMS: dict[str, Form] = {
    **dict.fromkeys((".txt", ".lgb", ".lgbm"), "lightgbm"),
    **dict.fromkeys((".json", ".ubj", ".xgb"), "xgboost"),
    **dict.fromkeys((".joblib", ".pkl", ".pickle"), "joblib"),
    ".skops": "skops",
    ".onnx": "onnx",
}


class Foreign(Record):
    form: Form
    name: str
    content: str = ""
    """The file, in base 64."""
    positive: str
    api_key_env: str | None = None

    @classmethod
    def of(cls, target: TargetConfig, positive: str) -> "Foreign":
        if target.url:
            return cls(
                form="url", name=target.url, positive=positive, api_key_env=target.api_key_env
            )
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
                raise InputError(f"{path} is over {MAX_MODEL_BYTES >> 20} MB: serve it by `url`.")
            content = base64.b64encode(path.read_bytes()).decode()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        return cls(form=form, name=target.python or path.name, content=content, positive=positive)


class ForeignModel:
    _loaded: dict[Settings, "ForeignModel"] = {}  # noqa: RUF012 - one sandbox holds one model

    def __init__(self, foreign: Foreign, schema: Schema, settings: Settings) -> None:
        self._foreign, self._schema, self._settings = foreign, schema, settings
        self.facts: dict[str, Any] = {}
        if foreign.form != "url":
            self._sandbox = warm_sandbox("model", GUEST, settings)
            self._load()

    def _load(self) -> None:
        foreign, columns = self._foreign, [asdict(column) for column in self._schema.columns]
        self._sandbox.restart()
        self._loaded[self._settings] = self
        content = base64.b64decode(foreign.content)
        self.facts = self._ask(
            "load", foreign.form, content, foreign.name, columns, foreign.positive
        )

    def _ask(self, operation: str, *arguments: object, cpu: float = SECONDS) -> Any:
        if self._loaded[self._settings] is not self or not self._sandbox.alive:
            self._load()
        lines, ending = self._sandbox.ask(operation, *arguments, cpu=cpu)
        try:
            reply = dict(json.loads(lines[-1]))
        except (IndexError, ValueError, TypeError):
            reply = {"problem": f"it {ending.value}"}
        if "result" in reply:
            return reply["result"]
        problem = str(reply.get("problem")).rstrip(".")
        missing = problem.startswith("ModuleNotFound") and self._foreign.form in (
            "xgboost",
            "skops",
            "onnx",
        )
        fix = f"Install crucible-integrity[{self._foreign.form}]." if missing else "Check `target`."
        raise InputError(f"The model {self._foreign.name} failed to {operation}: {problem}. {fix}")

    def score(self, rows: Matrix) -> Matrix:
        remote = self._foreign.form == "url"
        size = ENDPOINT_ROWS if remote else SANDBOX_ROWS
        parts = [np.zeros(0)]
        for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
            scores = (
                self._post(batch)
                if remote
                else np.frombuffer(base64.b64decode(self._ask("score", batch.tobytes())))
            )
            if scores.shape != (len(batch),):
                raise InputError(
                    f"The model {self._foreign.name} must give one score for each row."
                )
            if not np.isfinite(scores).all():
                row = json.dumps(self._schema.row(batch[np.argmin(np.isfinite(scores))]))
                raise InputError(
                    f"The model {self._foreign.name} gave NaN or infinity for {row[:300]}."
                )
            parts.append(scores)
        return np.concatenate(parts)

    def _post(self, rows: Matrix) -> Matrix:
        body = json.dumps({"rows": [self._schema.row(row) for row in rows]}).encode()
        request = urllib.request.Request(
            self._foreign.name, body, {"Content-Type": "application/json"}
        )
        if key := os.environ.get(self._foreign.api_key_env or "", "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urllib.request.urlopen(request, timeout=SECONDS) as response:
                reply = json.loads(response.read(64 << 20))
            return np.asarray(reply["scores"] if isinstance(reply, dict) else reply, dtype=float)
        except (OSError, HTTPException) as error:
            cause = f"failed with {error}: check that it is running"
        except (ValueError, KeyError, TypeError):
            cause = 'must answer with JSON such as {"scores": [0.1, 0.9]}'
        raise InputError(f"The endpoint {self._foreign.name} {cause}.")

    def refit(self, data: Labelled) -> Foreign:
        content = self._ask(
            "refit", data.rows.tobytes(), data.fraud.tobytes(), cpu=TRAINING_SECONDS
        )
        return self._foreign.model_copy(update={"form": "joblib", "content": str(content)})
