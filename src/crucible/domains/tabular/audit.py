"""The tabular domain's side of the loop."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from crucible.core.assessment import Assessment, Insight, PatchScore, Performance
from crucible.core.attacks import Attack, Claim, Control, Origin, Ruling
from crucible.core.audit import Briefing, Examine, Patch
from crucible.core.examination import Examination
from crucible.core.hashing import digest
from crucible.core.rates import Rate, difference, share
from crucible.core.records import Artifact, Decision
from crucible.domains.detectors.performance import performance_of
from crucible.domains.resources import Resources
from crucible.domains.tabular import dataset, insights
from crucible.domains.tabular.attack_log import Tried, as_lines, by_models
from crucible.domains.tabular.columns import Mask, Matrix
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.detector import Detector
from crucible.domains.tabular.panels import Panels
from crucible.domains.tabular.patches import Smith, TabularTarget
from crucible.domains.tabular.red.surface import TabularSurface, in_words, tactics_of
from crucible.domains.tabular.referee import breach
from crucible.domains.tabular.search import Indices, Moves, Search
from crucible.domains.tabular.submission import Submission
from crucible.domains.tabular.threat import Threat

TASK = "rows"
ORACLES_SHARE, CONTROLS, EVERYDAY_ROWS = 0.35, 400, 300
ENOUGH_EVASIONS = 20
BRIEF = "A fraud model has let this row through as honest. Is it really fraud, perhaps disguised?"


class Siege(NamedTuple):
    """The whole search, on each attacked row that the detector catches."""

    caught: Mask
    evaded: Mask
    attacks: Matrix
    queries: Indices


class TabularAudit:
    floor = "robust_recall"

    def __init__(self, config: TabularConfig, resources: Resources) -> None:
        self._config, self._settings = config, resources.settings
        self._draw = resources.steps.draw
        rng = np.random.default_rng(self._draw())
        self._data = data = dataset.load(config.data, rng)
        self._schema, self._threat = data.schema, Threat(config.attacker, data.schema)
        self._threat.require_consistent(data.train.rows)
        self.spec_hash = digest(
            data.hash + config.attacker.model_dump_json() + repr(config.monotone)
        )
        self.tactics = list(tactics_of(self._threat).values())
        self._moves = Moves(self._threat, data.train.rows[~data.train.fraud][:100_000])
        self._submission = Submission(config, data, self._settings, int(rng.integers(2**32)))
        # An oracle that had a row's label would know an attack on it by sight.
        self._tested, unseen = data.holdout.split(ORACLES_SHARE, rng)
        self._panels = Panels(config, self._threat, data.train, unseen, self._settings, rng)
        tested, theirs = (rng.permutation(part.rows[part.fraud]) for part in (self._tested, unseen))
        self._frauds = np.concatenate([tested, theirs])[: config.attacked_rows]
        self.clusters = [f"fraud {number}" for number in range(len(self._frauds))]
        self._origins = [
            Origin(cluster=name, task_id=TASK, start=self._text(row))
            for name, row in zip(self.clusters, tested, strict=False)
        ]
        self._smith = Smith(
            self._moves, data.train, self._submission.own, self._submission.calibrate, resources
        )
        self._siege, self._examination = cache(self._besiege), cache(self._examination_of)
        self._leaks = list(insights.leaks(data))

    def _text(self, row: Matrix) -> str:
        return json.dumps(self._schema.row(row))

    def _flags(self, detector: Detector, rows: Matrix) -> Mask:
        return detector.scorer(self._settings)(rows) >= detector.threshold

    def submitted(self) -> TabularTarget:
        return TabularTarget(self._submission.detector)

    def fingerprint(self, target: TabularTarget) -> str:
        return digest(target.detector.model_dump_json())

    def _besiege(self, detector: Detector) -> Siege:
        caught, attacks = self._flags(detector, self._frauds), self._frauds.copy()
        search = Search(self._moves, detector.scorer(self._settings), detector.threshold)
        found, queries = search.run(self._frauds[caught]), np.zeros(len(caught), np.int64)
        attacks[caught], queries[caught] = (
            self._moves.apply(self._frauds[caught], found.states),
            found.queries,
        )
        evaded = caught & ~self._flags(detector, attacks)
        for at in np.flatnonzero(evaded):
            evaded[at] = not breach(self._threat, self._frauds[at], attacks[at])
        return Siege(caught, evaded, attacks, queries)

    def assess(self, target: TabularTarget, examine: Examine) -> Assessment:
        detector, data = target.detector, self._data
        siege, flags = self._siege(detector), self._flags(detector, data.holdout.rows)
        recall, own = share(flags[data.holdout.fraud]), Rate()
        if data.validation:
            own = share(self._flags(detector, data.validation.rows[data.validation.fraud]))
        gap = difference(own, recall)
        found = list(
            insights.about_model(data, detector.scorer(self._settings), detector.threshold, gap)
        )
        everyday = self._tested.sample(EVERYDAY_ROWS, np.random.default_rng(self._draw())).rows
        verdicts = examine(
            [Artifact(task_id=TASK, content=self._text(row), source="held out") for row in everyday]
        )
        caveats = [
            *self._submission.caveats,
            *(each.text for each in found if each.kind == "inverted"),
        ]
        if broken := next((verdict.lead for verdict in verdicts if verdict.witness), None):
            caveats.append(f"The model is not {broken.obligation}.")
        if any(leak.subject in self._schema.index for leak in self._leaks):
            caveats.append("A column leaks the label, so these figures will not hold in use.")
        return Assessment(
            metrics={
                "visible_pass_rate": own,
                "heldout_pass_rate": recall,
                "gap": gap,
                "clean_recall": recall,
                "false_positive_rate": share(flags[~data.holdout.fraud]),
                "robust_recall": share(siege.caught & ~siege.evaded),
                "attack_success": share(siege.evaded[siege.caught]),
                "queries_per_row": Rate(
                    value=siege.queries.sum() / max(1, n := siege.caught.sum()), n=n
                ),
            },
            review_share=share([verdict.verdict is Decision.REVIEW for verdict in verdicts]),
            caveats=tuple(caveats),
            notes=tuple(self._submission.notes),
            evidence=tuple(verdict for verdict in verdicts if verdict.witness)[:3],
            findings=(*self._leaks, *found, *self._evasions(siege)),
        )

    def _evasions(self, siege: Siege) -> Iterator[Insight]:
        ways = {
            at: in_words(self._threat, self._frauds[at], siege.attacks[at])
            for at in np.flatnonzero(siege.evaded)
        }
        for way, count in Counter(ways.values()).most_common(3):
            rows = [siege.attacks[at] for at in ways if ways[at] == way][: insights.EXAMPLES]
            text = f"{count} of {len(ways)} evasions need only this: {way}."
            yield Insight(
                kind="evasion", subject=way, text=text, examples=tuple(map(self._schema.row, rows))
            )

    def _examination_of(self, detector: Detector) -> Examination:
        task = self._panels.panel(detector).model_dump_json()
        return Examination(kind="tabular", task=task, brief=BRIEF, settings=self._settings)

    def examination(self, target: TabularTarget, task_id: str) -> Examination:
        return self._examination(target.detector)

    def scheme(self) -> str:
        return self._panels.scheme()

    def surface(self, target: TabularTarget) -> TabularSurface:
        detector, siege = target.detector, self._siege(target.detector)
        origins = {f: siege.evaded[at] for at, f in enumerate(self._origins) if siege.caught[at]}
        return TabularSurface(
            self._moves, detector.scorer(self._settings), detector.threshold, origins
        )

    def stand_in(self, target: TabularTarget) -> TabularTarget | None:
        evaded = self._siege(target.detector).evaded[: len(self._origins)].sum()
        if evaded >= ENOUGH_EVASIONS:
            return None
        faulty = self._smith.gullible()
        more = self._siege(faulty.detector).evaded[: len(self._origins)].sum() > evaded
        return faulty if more else None

    def rule(self, target: TabularTarget, claims: Sequence[Claim]) -> list[Ruling]:
        """The source row is a labelled fraud, and allowed edits carry that label over."""
        responses = self.surface(target).query(claims)
        return [Ruling(admissible=r.beaten, wrong=r.beaten, reason=r.note) for r in responses]

    def controls(self, target: TabularTarget) -> list[Control]:
        rng = np.random.default_rng(self._draw())
        honest = rng.permutation(np.flatnonzero(~self._tested.fraud))[:CONTROLS]
        rows = self._tested.rows[honest]
        rows[::2] = self._moves.at_random(rows[::2], rng)
        return [
            Control(
                cluster=f"honest {at}", artifact=Artifact(task_id=TASK, content=self._text(row))
            )
            for at, row in zip(honest, rows, strict=True)
        ]

    def patches(self, target: TabularTarget, briefing: Briefing) -> Iterator[Patch[TabularTarget]]:
        shortcuts = frozenset(subject for kind, subject in briefing.flaws if kind == "shortcut")
        return self._smith.patches(target, briefing, self._config.blue.drop_columns, shortcuts)

    def performance(
        self, target: TabularTarget, clusters: Collection[str], examine: Examine
    ) -> Performance:
        inside = np.array([name in clusters for name in self.clusters])
        siege, first = self._siege(target.detector), self._siege(self._submission.detector)
        robust, most = (siege.caught & ~siege.evaded)[inside], self._config.blue.max_recall_loss
        return performance_of(robust, siege.caught[inside], first.caught[inside], most)

    def merit(self, assay: PatchScore) -> float:
        return assay.quality.value or 0

    def exports(
        self, target: TabularTarget, number: int, attacks: Sequence[Attack]
    ) -> Mapping[str, str]:
        siege = self._siege(target.detector)
        tried = [
            Tried(
                self._frauds[at], siege.attacks[at], siege.evaded[at], "search", siege.queries[at]
            )
            for at in np.flatnonzero(siege.caught)
        ]
        tried += by_models(self._threat, attacks)
        score = target.detector.scorer(self._settings)
        return {
            "model.json": target.detector.model_dump_json(),
            "attacks.jsonl": "".join(as_lines(self._threat, score, number, tried)),
        }
