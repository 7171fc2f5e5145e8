"""The tabular domain's side of the loop."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from crucible.core.assessment import Assessment
from crucible.core.attacks import Attack, Control, Origin
from crucible.core.audit import Briefing, Examine, Patch
from crucible.core.blocks import Heading
from crucible.core.examination import Examination
from crucible.core.hashing import digest
from crucible.core.rates import Rate, share
from crucible.core.rates import difference as difference
from crucible.core.records import Artifact, Decision
from crucible.domains.detectors.audit import DetectorAudit
from crucible.domains.detectors.common import Matrix
from crucible.domains.detectors.referee import Evasions
from crucible.domains.resources import Resources
from crucible.domains.tabular.audit.insights import commonest_edits
from crucible.domains.tabular.audit.insights import find_flaws as find_flaws
from crucible.domains.tabular.audit.insights import find_leaks as find_leaks
from crucible.domains.tabular.audit.study import Study
from crucible.domains.tabular.blue import TabularBlue, TabularTarget
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.guest.columns import Row
from crucible.domains.tabular.oracles import OracleFitter
from crucible.domains.tabular.red.search import Moves
from crucible.domains.tabular.red.surface import TabularSurface, describe_edits, tactics_of
from crucible.domains.tabular.red.threat import Threat
from crucible.domains.tabular.referee import TabularReferee, find_evasions
from crucible.domains.tabular.spec.dataset import find_overlaps as find_overlaps
from crucible.domains.tabular.spec.dataset import read_controls as read_controls
from crucible.domains.tabular.spec.dataset import read_dataset as read_dataset
from crucible.domains.tabular.spec.submission import TabularSubmission as TabularSubmission

TASK = "rows"
CONTROLS = 400
EVERYDAY_ROWS = 300
BRIEF = "A model has scored this row as negative. Is it really positive, perhaps disguised?"


class TabularAudit(DetectorAudit[TabularTarget]):
    def __init__(self, config: TabularConfig, resources: Resources) -> None:
        assert config.attacker
        self._settings = settings = resources.settings
        self._draw = resources.steps.draw
        self._max_recall_loss = config.blue.max_recall_loss
        rng = np.random.default_rng(self._draw())
        self._study = study = Study(config, settings, rng)
        self._data = data = study.data
        self._threat = threat = Threat(config.attacker, data.schema)
        threat.require_consistent(data.train.rows)
        rules = config.attacker.model_dump_json() + repr(config.monotone)
        self.spec_hash = digest(data.hash + rules)
        self.tactics = list(tactics_of(threat).values())
        self._moves = moves = Moves(threat, data.train.honest[:100_000])
        self.threat_model = threat.summary()
        self._controls = study.controls
        self._tested = study.tested
        self._reserved = study.reserved
        own = study.submission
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
        clean = self._study.assess(target.detector)
        evasions = self._figures(target.detector)
        everyday = self._tested.sample(EVERYDAY_ROWS, np.random.default_rng(self._draw()))
        verdicts = examine([self._artifact(row, "held out") for row in everyday.rows])
        failed = [verdict for verdict in verdicts if verdict.witness]
        broken = [f"The model is not {v.lead.obligation}." for v in failed[:1] if v.lead]
        caught = evasions.caught.sum()
        attacked = {
            "robust_recall": share(evasions.robust),
            "attack_success": share(evasions.evaded[evasions.caught]),
            "queries_per_row": Rate(value=evasions.queries.sum() / max(1, caught), n=caught),
        }
        edits = commonest_edits(self._threat, self._measured, evasions)
        return clean.model_copy(
            update={
                "metrics": clean.metrics | attacked,
                "review_share": share(verdict.verdict is Decision.REVIEW for verdict in verdicts),
                "caveats": (*clean.caveats, *broken),
                "evidence": tuple(failed[:3]),
                "findings": (*clean.findings, *edits),
                "validation": (
                    *clean.validation,
                    Heading(text="The attacker's allowed edits"),
                    *self._threat.blocks(),
                ),
            }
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
