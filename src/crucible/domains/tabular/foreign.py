"""A user's own model: a file or a callable in the sandbox, or an endpoint."""

import json
import os
import urllib.request
from dataclasses import asdict
from http.client import HTTPException
from typing import Any

import numpy as np

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.detectors.hosting import SECONDS, Foreign, Hosted
from crucible.domains.tabular.columns import Matrix, Schema
from crucible.domains.tabular.config import TargetConfig
from crucible.domains.tabular.dataset import Labelled

GUEST = "crucible.domains.tabular.guest"
SANDBOX_ROWS, ENDPOINT_ROWS = 50_000, 1000


def foreign_of(target: TargetConfig, positive: str) -> Foreign:
    if target.url:
        return Foreign(form="url", name=target.url, api_key_env=target.api_key_env)
    return Foreign.of(target, positive)


class ForeignModel:
    def __init__(self, foreign: Foreign, schema: Schema, settings: Settings) -> None:
        self._foreign, self._schema = foreign, schema
        self.facts: dict[str, Any] = {}
        if foreign.form != "url":
            columns = [asdict(column) for column in schema.columns]
            self._hosted = Hosted(foreign, GUEST, settings, columns, foreign.positive)
            self.facts = self._hosted.facts

    def score(self, rows: Matrix) -> Matrix:
        remote = self._foreign.form == "url"
        size = ENDPOINT_ROWS if remote else SANDBOX_ROWS
        parts = [np.zeros(0)]
        for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
            scores = self._post(batch) if remote else self._hosted.score(batch.tobytes())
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
        return self._hosted.refit(data.rows.tobytes(), data.fraud.tobytes())
