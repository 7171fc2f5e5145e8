"""The tabular domain's side of the loop."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from crucible.core.assessment import Assessment
from crucible.core.attacks import Attack, Control, Origin
from crucible.core.audit import Briefing, Examine, Patch
from crucible.core.examination import Examination
from crucible.core.hashing import digest
from crucible.core.rates import Rate, difference, share
from crucible.core.records import Artifact, Decision
from crucible.domains.detectors.audit import DetectorAudit
from crucible.domains.detectors.common import Matrix
from crucible.domains.detectors.referee import Evasions
from crucible.domains.resources import Resources
from crucible.domains.tabular.audit.insights import commonest_edits, find_flaws, find_leaks
from crucible.domains.tabular.blue import TabularBlue, TabularTarget
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.guest.columns import Row
from crucible.domains.tabular.oracles import OracleFitter
from crucible.domains.tabular.red.search import Moves
from crucible.domains.tabular.red.surface import TabularSurface, describe_edits, tactics_of
from crucible.domains.tabular.red.threat import Threat
from crucible.domains.tabular.referee import TabularReferee, find_evasions
from crucible.domains.tabular.spec.dataset import find_overlaps, read_controls, read_dataset
from crucible.domains.tabular.spec.submission import TabularSubmission

TASK = "rows"
RESERVED_SHARE = 0.5
CONTROLS = 400
EVERYDAY_ROWS = 300
BRIEF = "A fraud model has let this row through as honest. Is it really fraud, perhaps disguised?"
_REMOVE_OVERLAP = "That overlap is more than chance explains: keep each row in one part only."


class TabularAudit(DetectorAudit[TabularTarget]):
    """The held-out rows are halved, so that nothing is measured on the rows that chose it.

    Tested frauds are attacked and choose the patches; reserved ones give a round's recall.
    Reserved honest rows set the thresholds; tested ones give its false positives and controls.
    """

    def __init__(self, config: TabularConfig, resources: Resources) -> None:
        self._settings = settings = resources.settings
        self._draw = resources.steps.draw
        self._max_recall_loss = config.blue.max_recall_loss
        rng = np.random.default_rng(self._draw())
        self._data = data = read_dataset(config.data, rng)
        self._threat = threat = Threat(config.attacker, data.schema)
        threat.require_consistent(data.train.rows)
        rules = config.attacker.model_dump_json() + repr(config.monotone)
        self.spec_hash = digest(data.hash + rules)
        self.tactics = list(tactics_of(threat).values())
        self._moves = moves = Moves(threat, data.train.honest[:100_000])
        self.threat_model = threat.summary()
        self._controls = None
        if config.controls:
            self._controls = read_controls(config.controls, config.data, data.schema)
        self._overlaps = find_overlaps(config, data, self._controls)
        self._tested, self._reserved = data.holdout.split(RESERVED_SHARE, rng)
        seed = int(rng.integers(2**32))
        own = TabularSubmission(config, data, self._reserved.honest, settings, seed)
        self._submission = own
        # An oracle that had a row's label would know an attack on it by sight.
        self._oracles = OracleFitter(config, threat, data.train, self._reserved, rng)
        self._frauds = rng.permutation(self._tested.frauds)[: config.attacked_rows]
        self._measured = rng.permutation(self._reserved.frauds)[: config.attacked_rows]
        self.clusters = [f"fraud {number}" for number in range(len(self._frauds))]
        self._origins = [
            Origin(cluster=name, task_id=TASK, start=data.schema.text(row))
            for name, row in zip(self.clusters, self._frauds, strict=True)
        ]
        self._blue = TabularBlue(
            config.blue, moves, data.train, own.retraining, own.calibrate, resources
        )
        self._searched = cache(lambda d: find_evasions(moves, d.load(settings), self._frauds))
        self._figures = cache(lambda d: find_evasions(moves, d.load(settings), self._measured))
        self._spec = cache(lambda d: self._oracles.spec_for(d, settings).model_dump_json())
        self._leaks = list(find_leaks(data))

    def submitted(self) -> TabularTarget:
        return TabularTarget(self._submission.detector)

    def _model_file(self, target: TabularTarget) -> str:
        return target.detector.model_dump_json()

    def _referee(self, target: TabularTarget) -> TabularReferee:
        return TabularReferee(self._threat, target.detector.load(self._settings))

    def _evasions(self, target: TabularTarget) -> Evasions:
        return self._searched(target.detector)

    def _faulty(self) -> TabularTarget:
        return self._blue.faulty()

    def _artifact(self, row: Matrix, source: str = "") -> Artifact:
        return Artifact(task_id=TASK, content=self._data.schema.text(row), source=source)

    def assess(self, target: TabularTarget, examine: Examine) -> Assessment:
        data = self._data
        detector = target.detector.load(self._settings)
        evasions = self._figures(target.detector)
        recall = share(detector.flags(self._reserved.frauds))
        own_recall = share(detector.flags(data.validation.frauds)) if data.validation else Rate()
        gap = difference(own_recall, recall)
        # Blue is told of these, so they must not come from the reserved rows.
        flaws = list(find_flaws(replace(data, holdout=self._tested), detector, gap))
        everyday = self._tested.sample(EVERYDAY_ROWS, np.random.default_rng(self._draw()))
        verdicts = examine([self._artifact(row, "held out") for row in everyday.rows])
        failed = [verdict for verdict in verdicts if verdict.witness]
        caveats = [f"{o.text} {_REMOVE_OVERLAP}" for o in self._overlaps if o.beyond_chance]
        caveats += self._submission.caveats + [f.text for f in flaws if f.kind == "inverted"]
        if failed and failed[0].lead:
            caveats.append(f"The model is not {failed[0].lead.obligation}.")
        if any(leak.subject in data.schema.index for leak in self._leaks):
            caveats.append("A column leaks the label, so these figures will not hold in use.")
        caught = evasions.caught.sum()
        repeats = (
            f"{o.text} Chance can explain that." for o in self._overlaps if not o.beyond_chance
        )
        edits = commonest_edits(self._threat, self._measured, evasions)
        return Assessment(
            metrics={
                "visible_pass_rate": own_recall,
                "heldout_pass_rate": recall,
                "gap": gap,
                "clean_recall": recall,
                "false_positive_rate": share(detector.flags(self._tested.honest)),
                "robust_recall": share(evasions.robust),
                "attack_success": share(evasions.evaded[evasions.caught]),
                "queries_per_row": Rate(value=evasions.queries.sum() / max(1, caught), n=caught),
            },
            review_share=share(verdict.verdict is Decision.REVIEW for verdict in verdicts),
            caveats=tuple(caveats),
            notes=(*self._submission.notes, *repeats),
            evidence=tuple(failed[:3]),
            findings=(*self._leaks, *flaws, *edits),
        )

    def examination(self, target: TabularTarget, task_id: str) -> Examination:
        task = self._spec(target.detector)
        return Examination(kind="tabular", task=task, brief=BRIEF, settings=self._settings)

    def scheme(self) -> str:
        return self._oracles.scheme()

    def surface(self, target: TabularTarget) -> TabularSurface:
        found = self._evasions(target)
        evadable = {o: found.evaded[at] for at, o in enumerate(self._origins) if found.caught[at]}
        referee = self._referee(target)
        return TabularSurface(self._moves, referee.detector, evadable, referee.query)

    def controls(self, target: TabularTarget) -> list[Control]:
        rng = np.random.default_rng(self._draw())
        if self._controls is None:
            rows = rng.permutation(self._tested.honest)[:CONTROLS]
            rows[::2] = self._moves.at_random(rows[::2], rng)
        else:
            rows = rng.permutation(self._controls)[:CONTROLS]
        artifacts = map(self._artifact, rows)
        # Copies of a row get one verdict, so they are one source.
        return [Control(cluster=f"honest {each.hash[:12]}", artifact=each) for each in artifacts]

    def patches(self, target: TabularTarget, briefing: Briefing) -> Iterator[Patch[TabularTarget]]:
        return self._blue.patches(target, briefing)

    def _attack_log(self, target: TabularTarget, by_models: list[Attack]) -> Iterator[Row]:
        schema = self._data.schema
        found = self._figures(target.detector)
        tried = [
            (self._measured[at], found.attacks[at], found.evaded[at], "search", found.queries[at])
            for at in np.flatnonzero(found.caught)
        ]
        for each in by_models:
            assert each.claim
            original, attack = schema.parse([each.attempt.origin.start, each.claim.content])
            queries = sum(each.queries.values())
            tried.append((original, attack, each.confirmed, each.engine, queries))
        if not tried:
            return
        detector = target.detector.load(self._settings)
        scores = detector.score(np.array([attack for _, attack, *_ in tried]))
        for (original, attack, success, engine, queries), score in zip(tried, scores, strict=True):
            yield {
                "original": schema.row(original),
                "attack": schema.row(attack),
                "success": bool(success),
                "engine": engine,
                "tactic": describe_edits(self._threat, original, attack),
                "queries": int(queries),
                "score": float(score),
            }
