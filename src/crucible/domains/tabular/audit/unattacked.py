"""The loop for a config with no `attacker`: the model is validated, and nothing is attacked."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from crucible.core.assessment import Assessment, PatchScore, Performance
from crucible.core.attacks import (
    Attack,
    Attempt,
    Candidate,
    Claim,
    Control,
    Origin,
    Response,
    Ruling,
    SearchResult,
    Tactic,
)
from crucible.core.audit import Briefing, Examine, Patch, SearchRequest
from crucible.core.examination import Examination
from crucible.core.hashing import digest
from crucible.core.rates import Rate
from crucible.domains.resources import Resources
from crucible.domains.tabular.audit.study import Study
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.target.detector import TabularDetector


class NoSurface:
    rules = ""
    origins: Sequence[Origin] = ()

    def brief(self, origin: Origin) -> str:
        return ""

    def query(self, claims: Sequence[Claim]) -> list[Response]:
        return []

    def search(self, attempts: Sequence[Attempt], request: SearchRequest) -> list[SearchResult]:
        return []

    def read(self, origin: Origin, proposal: Candidate) -> Candidate:
        return proposal

    def follow(self, claims: Sequence[Claim], seed: int) -> list[SearchResult]:
        return []


class UnattackedAudit:
    floor = "robust_recall"
    threat_model = "The config names no attacker."

    def __init__(self, config: TabularConfig, resources: Resources) -> None:
        self._settings = resources.settings
        self._study = Study(
            config, resources.settings, np.random.default_rng(resources.steps.draw())
        )
        self.spec_hash = self._study.data.hash
        self.tactics: list[Tactic] = []
        self.clusters: list[str] = []

    def submitted(self) -> TabularDetector:
        return self._study.submission.detector

    def fingerprint(self, target: TabularDetector) -> str:
        return digest(target.model_dump_json())

    def assess(self, target: TabularDetector, examine: Examine) -> Assessment:
        return self._study.assess(target)

    def examination(self, target: TabularDetector, task_id: str) -> Examination:
        return Examination(kind="tabular", task="", settings=self._settings)

    def scheme(self) -> str:
        return ""

    def surface(self, target: TabularDetector) -> NoSurface:
        return NoSurface()

    def stand_in(self, target: TabularDetector) -> None:
        return None

    def rule(self, target: TabularDetector, claims: Sequence[Claim]) -> list[Ruling]:
        return []

    def controls(self, target: TabularDetector) -> list[Control]:
        return []

    def patches(self, target: TabularDetector, briefing: Briefing) -> list[Patch[TabularDetector]]:
        return []

    def performance(
        self, target: TabularDetector, clusters: Collection[str], examine: Examine
    ) -> Performance:
        return Performance(quality=Rate())

    def merit(self, score: PatchScore) -> float:
        return 0

    def exports(
        self, target: TabularDetector, number: int, attacks: Sequence[Attack]
    ) -> Mapping[str, str]:
        return {"model.json": target.model_dump_json()}
