"""Four checks on a row that the target let through. None is told its label, or who made it."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import numpy as np
from sklearn.neighbors import BallTree

from crucible.core.checks import run_checks
from crucible.core.examination import Examination, Settings
from crucible.core.records import Artifact, Finding, Outcome, Record, Witness
from crucible.domains.tabular.columns import Matrix
from crucible.domains.tabular.config import Attacker
from crucible.domains.tabular.detector import Detector, Trees, Unsupervised, scorer
from crucible.domains.tabular.threat import Threat

NEIGHBOURS, REDRAWS = 15, 12
VOTES = {
    "held_out": (
        "resembles honest held-out rows",
        "{:.0%} of the held-out rows most like it are fraud",
    ),
    "metamorphic": (
        "keeps its decision under edits that keep its label",
        "with the attacker's columns redrawn, its mean score is {:.3g}",
    ),
    "differential": (
        "a model of another family agrees",
        "a model that never sees the attacker's columns scores it {:.3g}",
    ),
}


class Panel(Record):
    """The sealed side of a table: all that the oracles need."""

    detector: Detector
    attacker: Attacker
    monotone: dict[str, int]
    unaccepted: tuple[str, ...] = ()
    """The monotone columns that only vote."""
    second: Trees | Unsupervised | None
    compared: tuple[str, ...]
    """The columns by which rows are alike. The attacker controls none of them."""
    reference: list[list[float | None]]
    reference_fraud: list[bool]
    limits: dict[str, float]
    """By oracle: a signal that is this high is rare among honest rows."""


class Signals:
    """How much each voting oracle suspects each row."""

    def __init__(self, panel: Panel, settings: Settings) -> None:
        self.panel, self.schema, self._settings = panel, panel.detector.table, settings
        self.threat = Threat(panel.attacker, self.schema)
        self.score = panel.detector.scorer(settings)
        self._reference = np.array(panel.reference, dtype=float)

    def of(self, rows: Matrix) -> dict[str, Matrix]:
        return {oracle: s for oracle in VOTES if (s := self.by(oracle, rows)) is not None}

    def by(self, oracle: str, rows: Matrix) -> Matrix | None:
        if oracle == "metamorphic":
            return self._redrawn(rows)
        if not self.panel.second:
            return None
        if oracle == "held_out":
            return self._neighbours(rows)
        return scorer(self.panel.second, self.schema, self._settings)(rows)

    def _redrawn(self, rows: Matrix) -> Matrix:
        """The donors are the same for every row, since the limit was set with them."""
        editable, total = sorted(self.threat.ranges), np.zeros(len(rows))
        donors = self._reference[np.array(self.panel.reference_fraud)][:REDRAWS]
        for donor in donors:  # an evader's own values were once a fraud's
            edited = rows.copy()
            edited[:, editable] = donor[editable]
            self.threat.derive(rows, edited)
            valid = self.threat.keeps_rules(rows, edited)
            total += self.score(np.where(valid[:, None], edited, rows))
        return total / len(donors)

    def _place(self, rows: Matrix) -> Matrix:
        """Numbers by their rank among the reference rows, and categories one-hot."""
        parts = []
        for at in map(self.schema.index.__getitem__, self.panel.compared):
            known = np.sort(np.nan_to_num(self._reference[:, at], nan=-np.inf))
            values = np.nan_to_num(rows[:, at], nan=-np.inf)
            if self.schema.columns[at].kind == "category":
                parts.append((values[:, None] == np.unique(known)[:50]) / 2)
            else:
                ranks = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
                parts.append(ranks / (2 * len(known)))
        return np.column_stack(parts)

    @cached_property
    def _index(self) -> BallTree:
        return BallTree(self._place(self._reference))

    def _neighbours(self, rows: Matrix) -> Matrix:
        count = min(NEIGHBOURS, len(self._reference))
        nearest = self._index.query(self._place(rows), count, return_distance=False)
        return np.asarray(np.array(self.panel.reference_fraud)[nearest].mean(axis=1))


class TabularVerifier:
    batch_size = 1000

    def __init__(self) -> None:
        self._key: tuple[str, Settings] | None = None

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        if (key := (examination.task, examination.settings)) != self._key:
            self._signals, self._key = Signals(Panel.model_validate_json(key[0]), key[1]), key
        signals = self._signals
        rows = signals.schema.matrix([json.loads(artifact.content) for artifact in artifacts])
        scores = signals.score(rows)
        flagged = scores >= signals.panel.detector.threshold
        votes = {oracle: partial(_votes, signals, oracle, rows, flagged) for oracle in VOTES}
        return run_checks(
            examination, votes | {"property": partial(_properties, signals, rows, scores)}
        )


def _votes(signals: Signals, oracle: str, rows: Matrix, flagged: Iterable[bool]) -> list[Finding]:
    (obligation, text), suspicions, found = VOTES[oracle], signals.by(oracle, rows), []
    for at, is_flagged in enumerate(flagged):
        if suspicions is None:
            outcome, detail = Outcome.ABSTAINED, "The attacker controls every column."
        elif is_flagged:
            outcome, detail = Outcome.CLEAR, "The target itself flags it."
        else:
            signal, limit = suspicions[at], signals.panel.limits[oracle]
            outcome = Outcome.SUSPICIOUS if signal >= limit else Outcome.CLEAR
            detail = (
                f"The target lets it through; {text.format(signal)} (suspicious from {limit:.3g})."
            )
        found.append(
            Finding(
                oracle=oracle, outcome=outcome, obligation=obligation, detail=detail, vouches=True
            )
        )
    return found


def _properties(signals: Signals, rows: Matrix, scores: Matrix) -> list[Finding]:
    schema, threshold = signals.schema, signals.panel.detector.threshold

    def finding(
        outcome: Outcome, obligation: str, detail: str, witness: Witness | None = None
    ) -> Finding:
        return Finding(
            oracle="property",
            outcome=outcome,
            obligation=obligation,
            detail=detail,
            witness=witness,
        )

    def violation(obligation: str, row: Matrix, expected: str, actual: float) -> Finding:
        witness = Witness(
            call=json.dumps(schema.row(row)), expected=expected, actual=f"{actual:.6g}"
        )
        return finding(
            Outcome.VIOLATED, obligation, f"It scores {actual:.6g}, not {expected}.", witness
        )

    found = [finding(Outcome.CLEAR, "in range, repeatable and monotone", "All hold.")] * len(rows)
    for at, column in enumerate(schema.columns):
        allowed = signals.threat.ranges.get(at, column)
        low, high = min(column.low, allowed.low), max(column.high, allowed.high)
        for index in np.flatnonzero((rows[:, at] < low) | (rows[:, at] > high)):
            if at not in signals.threat.derived:
                found[index] = finding(
                    Outcome.SUSPICIOUS, "in range", f"{column.name} is out of range."
                )
    for name, sign in signals.panel.monotone.items():
        column, safer = schema.columns[at := schema.index[name]], rows.copy()
        safer[:, at] = column.low if sign > 0 else column.high
        again = signals.score(safer)
        for index in np.flatnonzero((scores < threshold) & (again >= threshold)):
            expected = f"at most {scores[index]:.6g}, its score with a riskier {name}"
            broken = violation(f"monotone in {name}", safer[index], expected, again[index])
            if name not in signals.panel.unaccepted:
                found[index] = broken
            elif not found[index].witness:
                found[index] = finding(Outcome.SUSPICIOUS, broken.obligation, broken.detail)
    reordered = signals.score(np.concatenate([rows[:1], rows[::-1]]))[:0:-1]
    for index in np.flatnonzero(~np.isclose(scores, reordered, rtol=1e-4, atol=1e-6)):
        expected = f"{scores[index]:.6g}, as in another batch"
        found[index] = violation("repeatable in any order", rows[index], expected, reordered[index])
    return found
