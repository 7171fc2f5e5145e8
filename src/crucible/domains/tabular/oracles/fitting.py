"""Fit the oracles to a table, on rows that are never attacked and are never controls."""

from collections.abc import Mapping

import numpy as np

from crucible.core.examination import Settings
from crucible.domains.detectors.spec import threshold_for
from crucible.domains.tabular.common.rows import Labelled
from crucible.domains.tabular.config import SIGNS, Direction, TabularConfig
from crucible.domains.tabular.guest.columns import Schema
from crucible.domains.tabular.oracles.verifier import (
    NEIGHBOURS,
    REDRAWS,
    VOTES,
    RowOracles,
    TabularSpec,
)
from crucible.domains.tabular.red.threat import Threat
from crucible.domains.tabular.target.detector import (
    FAMILIES,
    TabularDetector,
    Trees,
    Unsupervised,
    train_family,
    train_trees,
)
from crucible.io.tables import find_column

REFERENCE_ROWS = 600
COMPARED_COLUMNS = 10
SECOND_ROWS = 200_000
ALARM_SHARES = {"differential": 0.45, "metamorphic": 0.15, "held_out": 0.05}
"""Of the gate's cap on false alarms. The rest is a margin for chance."""


class OracleFitter:
    def __init__(
        self,
        config: TabularConfig,
        threat: Threat,
        training: Labelled,
        unseen: Labelled,
        rng: np.random.Generator,
    ) -> None:
        """`unseen` are held-out rows that are the oracles' alone."""
        self._config = config
        schema = threat.schema
        frozen = tuple(name for name, at in schema.index.items() if at not in threat.controlled)
        family = "lightgbm" if config.target.family == "random_forest" else "random_forest"
        self._second: Trees | Unsupervised | None = None
        self._compared = tuple[str, ...]()
        if frozen:
            rows = training.sample(SECOND_ROWS, rng)
            self._second = train_trees(rows, schema, FAMILIES[family], frozen)
            self._compared = tuple(self._second.ranked_columns()[:COMPARED_COLUMNS])
            if config.second_family and config.second_family != family:
                seed = int(rng.integers(2**32))
                self._second = train_family(config.second_family, rows, schema, frozen, seed)
        honest, self._for_limits = np.array_split(rng.permutation(unseen.honest)[:4000], 2)
        frauds = rng.permutation(unseen.frauds)[:REFERENCE_ROWS]
        reference = np.concatenate([frauds, honest[:REFERENCE_ROWS]])
        self._reference = Labelled(reference, np.arange(len(reference)) < len(frauds))
        self._monotone = monotone_signs(config.monotone, schema)
        drafted = {n: d for n, d in config.monotone.items() if f"monotone.{n}" in config.unaccepted}
        self._unaccepted = tuple(monotone_signs(drafted, schema))

    def spec_for(self, detector: TabularDetector, settings: Settings) -> TabularSpec:
        rows, fraud = self._reference
        spec = TabularSpec(
            detector=detector,
            attacker=self._config.attacker,
            monotone=self._monotone,
            unaccepted=self._unaccepted,
            second=self._second,
            compared=self._compared,
            reference=np.where(np.isfinite(rows), rows, np.array(None)).tolist(),
            reference_fraud=fraud.tolist(),
            limits={},
        )
        oracles = RowOracles(spec, settings)
        passed = self._for_limits[~oracles.detector.flags(self._for_limits)]
        for oracle in VOTES:
            signals = oracles.signals(oracle, passed if len(passed) else self._for_limits)
            if signals is not None:
                allowed = self._config.gate.max_false_alarms * ALARM_SHARES[oracle]
                spec.limits[oracle] = threshold_for(signals, allowed)
        return spec

    def scheme(self) -> str:
        return (
            f"held_out: the {NEIGHBOURS} nearest labelled rows by {', '.join(self._compared)}.\n"
            f"metamorphic: the target's mean score over {REDRAWS} redraws of your columns.\n"
            "differential: a model of another family, trained without your columns.\n"
            f"property: ranges, repeatability, and monotonicity in {list(self._monotone)}.\n"
            f"Together they flag under {self._config.gate.max_false_alarms:.0%} of honest rows."
        )


def monotone_signs(directions: Mapping[str, Direction], schema: Schema) -> dict[str, int]:
    place = "The numeric part of the table"
    pairs = directions.items()
    return {find_column(name, schema.numeric, place, "`monotone`"): SIGNS[d] for name, d in pairs}
