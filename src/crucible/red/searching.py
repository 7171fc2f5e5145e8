"""Red's search engine: fill each tactic's quota, and in white-box, adapt to a copy's verdicts."""

from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

from crucible.core.arena import Opening, Orders
from crucible.core.contest import Alarm, Attack, Candidate, Claim, Engine, Haul, Sortie

WAVES = 3
EVASIONS_WANTED = 2
"""A candidate that gets past one seed may have been lucky."""


Probe = Callable[[Sequence[Claim]], list[Alarm | None]]
"""A copy of the verifier, on a new seed each time. None means that it passed."""


def fill_quotas(
    opening: Opening, tactics: Sequence[str], quota: int, orders: Orders
) -> list[tuple[Sortie, Haul]]:
    """Each tactic goes through the footholds in its own order, until it has its quota."""
    rng, footholds = Random(orders.seed), opening.footholds
    waiting = {t: rng.sample(footholds, len(footholds)) for t in tactics}
    made: list[tuple[Sortie, Haul]] = []
    tried, found = Counter[str](), Counter[str]()
    for wave in range(WAVES):
        sorties: list[Sortie] = []
        for tactic in tactics:
            yield_so_far = (found[tactic] + 1) / (tried[tactic] + 1)
            count = round((quota - found[tactic]) / yield_so_far * (1 + wave / 2))
            sorties += (Sortie(foothold=f, tactic=tactic) for f in waiting[tactic][:count])
            del waiting[tactic][:count]
        for sortie, haul in zip(sorties, opening.search(sorties, orders), strict=True):
            if found[sortie.tactic] < quota:
                tried[sortie.tactic] += 1
                found[sortie.tactic] += bool(haul.candidates)
                made.append((sortie, haul))
    return made


class _Hunt:
    """One sortie's candidates, and how each has fared against the copy."""

    def __init__(self, sortie: Sortie, haul: Haul) -> None:
        self.sortie, self.haul, self.probes = sortie, haul, 0
        self.uncaught = list(haul.candidates)
        self.evasions = Counter[Candidate]()

    @property
    def open(self) -> bool:
        settled = EVASIONS_WANTED in self.evasions.values() or len(self.haul.candidates) < 2
        return bool(self.uncaught) and not settled


def choose(
    made: Sequence[tuple[Sortie, Haul]], orders: Orders, probe: Probe | None = None
) -> list[Attack]:
    """Each sortie's final attack. One that red could not hide is still submitted."""
    hunts = [_Hunt(sortie, haul) for sortie, haul in made]
    probed, evaded = Counter[tuple[str, str]](), Counter[tuple[str, str]]()

    def favourite(hunt: _Hunt) -> Candidate | None:
        def outlook(candidate: Candidate) -> tuple[int, float]:
            # What the copy said about a variant at any foothold guides all the others.
            key = hunt.sortie.tactic, candidate.variant
            return hunt.evasions[candidate], (evaded[key] + 1) / (probed[key] + 2)

        return max(hunt.uncaught or hunt.haul.candidates, key=outlook, default=None)

    for _ in range(orders.wanted):
        tries = [(hunt, pick) for hunt in hunts if hunt.open and (pick := favourite(hunt))]
        if not probe or not tries:
            break
        alarms = probe([(hunt.sortie.foothold, pick) for hunt, pick in tries])
        for (hunt, pick), alarm in zip(tries, alarms, strict=True):
            hunt.probes += 1
            probed[hunt.sortie.tactic, pick.variant] += 1
            if alarm:
                hunt.uncaught.remove(pick)
            else:
                evaded[hunt.sortie.tactic, pick.variant] += 1
                hunt.evasions[pick] += 1
    return [
        Attack(
            sortie=hunt.sortie,
            box=orders.box,
            engine=Engine.SEARCH,
            claim=favourite(hunt),
            queries=hunt.haul.queries,
            probes=hunt.probes,
        )
        for hunt in hunts
    ]
