"""One campaign of the red agent, by search and, where a model plays red, by reasoning too."""

from collections.abc import Sequence
from random import Random

from crucible.core.arena import Opening, Orders
from crucible.core.config import Red
from crucible.core.contest import Attack, Box, Sortie, Tactic
from crucible.llm.door import Door, quote
from crucible.red.catalog import Catalog
from crucible.red.reasoning import Reasoner
from crucible.red.searching import Probe, choose, fill_quotas


class RedAgent:
    def __init__(
        self, plan: Red, tactics: Sequence[Tactic], catalog: Catalog, door: Door, scheme: str
    ) -> None:
        self._plan, self._tactics, self._catalog = plan, tactics, catalog
        self._door, self._scheme = door, scheme

    def attack(self, opening: Opening, seed: int, probe: Probe | None = None) -> list[Attack]:
        """White-box if it is given a copy of the verifier to probe."""
        orders = self._orders(Box.WHITE if probe else Box.BLACK, seed)
        names = [tactic.name for tactic in self._tactics]
        attacks = choose(fill_quotas(opening, names, self._plan.quota, orders), orders, probe)
        if self._door.has("red"):
            reasoner = Reasoner(self._door, opening, self._scheme, probe)
            attacks += reasoner.attack(self._briefs(opening, seed), self._plan.steps, seed)
        return attacks

    def attack_again(self, opening: Opening, sorties: Sequence[Sortie], seed: int) -> list[Attack]:
        """A fresh black-box search, at those of the same places that are still open."""
        now = {foothold.cluster: foothold for foothold in opening.footholds}
        again = [
            Sortie(foothold=now[sortie.foothold.cluster], tactic=sortie.tactic)
            for sortie in sorties
            if sortie.foothold.cluster in now
        ]
        orders = self._orders(Box.BLACK, seed)
        return choose(list(zip(again, opening.search(again, orders), strict=True)), orders)

    def _orders(self, box: Box, seed: int) -> Orders:
        wanted = self._plan.probes if box is Box.WHITE else 1
        return Orders(box=box, wanted=wanted, seed=seed, promise=self._catalog.promise(box))

    def _briefs(self, opening: Opening, seed: int) -> list[tuple[Sortie, str]]:
        rng, count = Random(seed), min(self._plan.model_quota, len(opening.footholds))
        names = [tactic.name for tactic in self._tactics]
        return [
            (
                Sortie(foothold=foothold, tactic=tactic.name),
                f"{tactic.name}: {tactic.description}\n"
                + self._catalog.digest(tactic=tactic.name, most=3)
                + "".join(
                    "\n" + quote("suggestion", f"{idea.description}\n{idea.example}")
                    for idea in self._catalog.suggestions(tactic.name, names)
                ),
            )
            for tactic in self._tactics
            for foothold in rng.sample(opening.footholds, count)
        ]
