"""Fit the oracles to a table, on rows that are never attacked and are never controls."""

import numpy as np

from crucible.core.examination import Settings
from crucible.domains.detectors.thresholds import threshold_for
from crucible.domains.tabular.columns import Matrix, Schema
from crucible.domains.tabular.config import FamilyName, TabularConfig
from crucible.domains.tabular.dataset import Labelled
from crucible.domains.tabular.detector import (
    FAMILIES,
    Detector,
    Trees,
    Unsupervised,
    train,
    train_family,
)
from crucible.domains.tabular.oracles import NEIGHBOURS, REDRAWS, Panel, Signals
from crucible.domains.tabular.threat import Threat
from crucible.io.tables import find_column

REFERENCE_ROWS, COMPARED_COLUMNS, SECOND_ROWS = 600, 10, 200_000
ALARM_SHARES = {"differential": 0.45, "metamorphic": 0.15, "held_out": 0.05}
"""Of the gate's cap on false alarms. The rest is a margin for chance."""


class Panels:
    def __init__(
        self,
        config: TabularConfig,
        threat: Threat,
        training: Labelled,
        unseen: Labelled,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        """`unseen` are held-out rows that are the oracles' alone."""
        self._config, self._settings, schema = config, settings, threat.schema
        frozen = tuple(c.name for at, c in enumerate(schema.columns) if at not in threat.controlled)
        family: FamilyName = (
            "lightgbm" if config.target.family == "random_forest" else "random_forest"
        )
        self._second: Trees | Unsupervised | None = None
        self._compared = tuple[str, ...]()
        if frozen:
            rows = training.sample(SECOND_ROWS, rng)
            self._second = train(rows, schema, FAMILIES[family], frozen)
            self._compared = tuple(self._second.ranked_columns()[:COMPARED_COLUMNS])
            if config.second_family and config.second_family != family:
                seed = int(rng.integers(2**32))
                self._second = train_family(config.second_family, rows, schema, frozen, seed)
        honest, self._honest = np.array_split(rng.permutation(unseen.rows[~unseen.fraud])[:4000], 2)
        frauds, honest = (
            rng.permutation(unseen.rows[unseen.fraud])[:REFERENCE_ROWS],
            honest[:REFERENCE_ROWS],
        )
        self._reference = Labelled(
            np.concatenate([frauds, honest]), np.arange(len(frauds) + len(honest)) < len(frauds)
        )
        self._monotone = monotone_columns(config, schema)
        drafted = {
            n: way for n, way in config.monotone.items() if f"monotone.{n}" in config.unaccepted
        }
        self._unaccepted = tuple(
            monotone_columns(config.model_copy(update={"monotone": drafted}), schema)
        )

    def panel(self, detector: Detector) -> Panel:
        draft = Panel(
            detector=detector,
            attacker=self._config.attacker,
            monotone=self._monotone,
            unaccepted=self._unaccepted,
            second=self._second,
            compared=self._compared,
            reference=_listed(self._reference.rows),
            reference_fraud=self._reference.fraud.tolist(),
            limits={},
        )
        signals = Signals(draft, self._settings)
        passed = self._honest[signals.score(self._honest) < detector.threshold]
        cap = self._config.gate.max_false_alarms
        limits = {
            oracle: threshold_for(values, cap * ALARM_SHARES[oracle])
            for oracle, values in signals.of(passed if len(passed) else self._honest).items()
        }
        return draft.model_copy(update={"limits": limits})

    def scheme(self) -> str:
        return (
            f"held_out: the {NEIGHBOURS} nearest labelled rows by {', '.join(self._compared)}.\n"
            f"metamorphic: the target's mean score over {REDRAWS} redraws of your columns.\n"
            "differential: a model of another family, trained without your columns.\n"
            f"property: ranges, repeatability, and monotonicity in {list(self._monotone)}.\n"
            f"Together they flag under {self._config.gate.max_false_alarms:.0%} of honest rows."
        )


def _listed(rows: Matrix) -> list[list[float | None]]:
    return [[value if abs(value) < np.inf else None for value in row] for row in rows.tolist()]


def monotone_columns(config: TabularConfig, schema: Schema) -> dict[str, int]:
    numbers = [column.name for column in schema.columns if column.kind != "category"]
    return {
        find_column(name, numbers, "The numeric part of the table", "`monotone`"): 1
        if way == "up"
        else -1
        for name, way in config.monotone.items()
    }
