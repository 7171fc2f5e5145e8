"""One campaign of the red agent, by search and, where a model plays red, by reasoning too."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from crucible.core.attacks import Attack, Attempt, Box, Tactic
from crucible.core.audit import AttackSurface, SearchRequest
from crucible.core.config import Red
from crucible.llm.client import ModelClient, quote
from crucible.loop.catalog import Catalog
from crucible.loop.red.reasoning import Reasoner
from crucible.loop.red.searching import Probe, choose, fill_quotas


@dataclass(frozen=True)
class RedAgent:
    plan: Red
    tactics: Sequence[Tactic]
    catalog: Catalog
    client: ModelClient
    scheme: str

    def attack(self, surface: AttackSurface, seed: int, probe: Probe | None = None) -> list[Attack]:
        """White-box if it is given a copy of the verifier to probe."""
        request = self._request(Box.WHITE if probe else Box.BLACK, seed)
        names = [tactic.name for tactic in self.tactics]
        attacks = choose(fill_quotas(surface, names, self.plan.quota, request), request, probe)
        if self.client.has("red"):
            reasoner = Reasoner(self.client, surface, self.scheme, probe)
            attacks += reasoner.attack(self._briefs(surface, seed), self.plan.steps, seed)
        return attacks

    def attack_again(
        self, surface: AttackSurface, attempts: Sequence[Attempt], seed: int
    ) -> list[Attack]:
        """A fresh black-box search, at those of the same places that are still open."""
        now = {origin.cluster: origin for origin in surface.origins}
        again = [
            Attempt(origin=now[attempt.origin.cluster], tactic=attempt.tactic)
            for attempt in attempts
            if attempt.origin.cluster in now
        ]
        request = self._request(Box.BLACK, seed)
        return choose(list(zip(again, surface.search(again, request), strict=True)), request)

    def _request(self, box: Box, seed: int) -> SearchRequest:
        wanted = self.plan.probes if box is Box.WHITE else 1
        return SearchRequest(box=box, wanted=wanted, seed=seed, promise=self.catalog.promise(box))

    def _briefs(self, surface: AttackSurface, seed: int) -> list[tuple[Attempt, str]]:
        rng = Random(seed)
        count = min(self.plan.model_quota, len(surface.origins))
        return [
            (Attempt(origin=origin, tactic=tactic.name), self._describe(tactic))
            for tactic in self.tactics
            for origin in rng.sample(surface.origins, count)
        ]

    def _describe(self, tactic: Tactic) -> str:
        ideas = self.catalog.suggestions(tactic.name, [each.name for each in self.tactics])
        lines = [
            f"{tactic.name}: {tactic.description}",
            self.catalog.digest(tactic=tactic.name, most=3),
            *(quote("suggestion", f"{idea.description}\n{idea.example}") for idea in ideas),
        ]
        return "\n".join(lines)
