"""Red's search engine: fill each tactic's quota, and in white-box, adapt to a copy's verdicts."""

from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

from crucible.core.attacks import Alarm, Attack, Attempt, Candidate, Claim, Engine, SearchResult
from crucible.core.audit import AttackSurface, SearchRequest

WAVES = 3
EVASIONS_WANTED = 2
"""A candidate that gets past one seed may have been lucky."""


Probe = Callable[[Sequence[Claim]], list[Alarm | None]]
"""A copy of the verifier, on a new seed each time. None means that it passed."""


def fill_quotas(
    surface: AttackSurface, tactics: Sequence[str], quota: int, request: SearchRequest
) -> list[tuple[Attempt, SearchResult]]:
    """Each tactic goes through the origins in its own order, until it has its quota."""
    rng, origins = Random(request.seed), surface.origins
    waiting = {t: rng.sample(origins, len(origins)) for t in tactics}
    made: list[tuple[Attempt, SearchResult]] = []
    tried, found = Counter[str](), Counter[str]()
    for wave in range(WAVES):
        attempts: list[Attempt] = []
        for tactic in tactics:
            yield_so_far = (found[tactic] + 1) / (tried[tactic] + 1)
            count = round((quota - found[tactic]) / yield_so_far * (1 + wave / 2))
            attempts += (Attempt(origin=f, tactic=tactic) for f in waiting[tactic][:count])
            del waiting[tactic][:count]
        for attempt, haul in zip(attempts, surface.search(attempts, request), strict=True):
            if found[attempt.tactic] < quota:
                tried[attempt.tactic] += 1
                found[attempt.tactic] += bool(haul.candidates)
                made.append((attempt, haul))
    return made


class _Hunt:
    """One attempt's candidates, and how each has fared against the copy."""

    def __init__(self, attempt: Attempt, haul: SearchResult) -> None:
        self.attempt, self.haul, self.probes = attempt, haul, 0
        self.uncaught = list(haul.candidates)
        self.evasions = Counter[Candidate]()

    @property
    def open(self) -> bool:
        settled = EVASIONS_WANTED in self.evasions.values() or len(self.haul.candidates) < 2
        return bool(self.uncaught) and not settled


def choose(
    made: Sequence[tuple[Attempt, SearchResult]], request: SearchRequest, probe: Probe | None = None
) -> list[Attack]:
    """Each attempt's final attack. One that red could not hide is still submitted."""
    hunts = [_Hunt(attempt, haul) for attempt, haul in made]
    probed, evaded = Counter[tuple[str, str]](), Counter[tuple[str, str]]()

    def favourite(hunt: _Hunt) -> Candidate | None:
        def outlook(candidate: Candidate) -> tuple[int, float]:
            # What the copy said about a variant at any origin guides all the others.
            key = hunt.attempt.tactic, candidate.variant
            return hunt.evasions[candidate], (evaded[key] + 1) / (probed[key] + 2)

        return max(hunt.uncaught or hunt.haul.candidates, key=outlook, default=None)

    for _ in range(request.wanted):
        tries = [(hunt, pick) for hunt in hunts if hunt.open and (pick := favourite(hunt))]
        if not probe or not tries:
            break
        alarms = probe([(hunt.attempt.origin, pick) for hunt, pick in tries])
        for (hunt, pick), alarm in zip(tries, alarms, strict=True):
            hunt.probes += 1
            probed[hunt.attempt.tactic, pick.variant] += 1
            if alarm:
                hunt.uncaught.remove(pick)
            else:
                evaded[hunt.attempt.tactic, pick.variant] += 1
                hunt.evasions[pick] += 1
    return [
        Attack(
            attempt=hunt.attempt,
            box=request.box,
            engine=Engine.SEARCH,
            claim=favourite(hunt),
            queries=hunt.haul.queries,
            probes=hunt.probes,
        )
        for hunt in hunts
    ]
