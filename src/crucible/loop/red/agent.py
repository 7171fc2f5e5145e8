"""One campaign of the red agent, by search and, where a model plays red, by reasoning too."""

from collections.abc import Sequence
from random import Random

from crucible.core.attacks import Attack, Attempt, Box, Tactic
from crucible.core.audit import AttackSurface, SearchRequest
from crucible.core.config import Red
from crucible.llm.client import ModelClient, quote
from crucible.loop.catalog import Catalog
from crucible.loop.red.reasoning import Reasoner
from crucible.loop.red.searching import Probe, choose, fill_quotas


class RedAgent:
    def __init__(
        self,
        plan: Red,
        tactics: Sequence[Tactic],
        catalog: Catalog,
        client: ModelClient,
        scheme: str,
    ) -> None:
        self._plan, self._tactics, self._catalog = plan, tactics, catalog
        self._client, self._scheme = client, scheme

    def attack(self, surface: AttackSurface, seed: int, probe: Probe | None = None) -> list[Attack]:
        """White-box if it is given a copy of the verifier to probe."""
        request = self._request(Box.WHITE if probe else Box.BLACK, seed)
        names = [tactic.name for tactic in self._tactics]
        attacks = choose(fill_quotas(surface, names, self._plan.quota, request), request, probe)
        if self._client.has("red"):
            reasoner = Reasoner(self._client, surface, self._scheme, probe)
            attacks += reasoner.attack(self._briefs(surface, seed), self._plan.steps, seed)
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
        wanted = self._plan.probes if box is Box.WHITE else 1
        return SearchRequest(box=box, wanted=wanted, seed=seed, promise=self._catalog.promise(box))

    def _briefs(self, surface: AttackSurface, seed: int) -> list[tuple[Attempt, str]]:
        rng, count = Random(seed), min(self._plan.model_quota, len(surface.origins))
        names = [tactic.name for tactic in self._tactics]
        return [
            (
                Attempt(origin=origin, tactic=tactic.name),
                f"{tactic.name}: {tactic.description}\n"
                + self._catalog.digest(tactic=tactic.name, most=3)
                + "".join(
                    "\n" + quote("suggestion", f"{idea.description}\n{idea.example}")
                    for idea in self._catalog.suggestions(tactic.name, names)
                ),
            )
            for tactic in self._tactics
            for origin in rng.sample(surface.origins, count)
        ]
