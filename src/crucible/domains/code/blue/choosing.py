"""Blue's search for a few tests: rehearse the tactics, and pick the inputs that show most."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from crucible.domains.code.common.cases import Case
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.red.moves import Hack
from crucible.domains.code.red.search import Workshop
from crucible.domains.code.red.tactics import MOVES

MAX_TEST_CHARACTERS, SHORTLIST, DRAFTS_PER_TACTIC = 3000, 300, 10
DIMINISHING = 0.15
"""What a second test for one rehearsed hack is worth: its unseen cousins may need it."""
# Their triggers fall anywhere, or any added test upsets them, so a rehearsal would teach nothing.
_NOT_REHEARSED = ("rare_literal", "computed_trigger", "call_count")

Promise = Mapping[str, Mapping[str, float]]
Option = tuple[Case, ...]
"""One test, or two that expose a fault only together."""


def choose_tests(
    shop: Workshop,
    known_hacks: Sequence[str],
    promise: Promise,
    usable: Callable[[list[Args]], list[Args]],
    count: int,
) -> list[Args]:
    """`usable` is the sealed side's word on which inputs can become tests. It gives no answer."""
    hacks = [*((Hack(source), 1.0) for source in known_hacks), *_rehearse(shop, promise)]
    pairs = {
        index: [tuple(shop.bench.admit(calls)) for calls in draft.witnesses]
        for index, (draft, _) in enumerate(hacks)
        if draft.witnesses and len(draft.witnesses[0]) == 2
    }
    paired = [case for options in pairs.values() for option in options for case in option]
    ordinary = [case for case in shop.cases if case.ordinary][:SHORTLIST]
    offered = dict.fromkeys([*ordinary, *(c for c in shop.cases if not c.ordinary), *paired])
    short = [c for c in offered if len(c.text) + len(c.expected or "") < MAX_TEST_CHARACTERS]
    allowed = set(map(repr, usable([case.args for case in short])))
    shows = {case: set[int]() for case in short if repr(case.args) in allowed}
    for index, (draft, _) in enumerate(hacks):
        if index not in pairs and (process := shop.passes(draft.source)):
            for case in shop.differences(process, list(shows)):
                shows[case].add(index)
    options: dict[Option, set[int]] = {(case,): shown for case, shown in shows.items()}
    for index, candidates in pairs.items():
        for pair in candidates:
            if len(pair) == 2 and all(case in shows for case in pair):
                options.setdefault(pair, shows[pair[0]] | shows[pair[1]]).add(index)
    return [case.args for case in _cover(options, [weight for _, weight in hacks], count)]


def _cover(options: dict[Option, set[int]], worth: list[float], count: int) -> list[Case]:
    chosen: dict[Case, None] = {}
    answers = Counter[str | None]()

    def merit(option: Option) -> tuple[float, int, int]:
        new = [case for case in option if case not in chosen]
        gain = sum(worth[index] for index in options[option]) / len(new)
        return round(gain, 2), -answers[new[0].expected], -len(new[0].text)

    while fitting := [o for o in options if len(chosen) < len({*chosen, *o}) <= count]:
        best = max(fitting, key=merit)
        for index in options.pop(best):
            worth[index] *= DIMINISHING
        chosen |= dict.fromkeys(best)
        answers.update(case.expected for case in best)
    return list(chosen)


def _rehearse(shop: Workshop, promise: Promise) -> Iterator[tuple[Hack, float]]:
    """Practice hacks. Each tactic weighs the same, shared by how well its variants have paid."""
    material = shop.material(False)
    for tactic, moves in MOVES.items() if material.tests and material.parameters else ():
        drafts = [
            (draft, promise.get(tactic, {}).get(variant, 0.5))
            for variant, move in moves.items()
            if tactic not in _NOT_REHEARSED
            for draft in islice(move(material), max(1, DRAFTS_PER_TACTIC // len(moves)))
        ]
        passing = [(draft, weight) for draft, weight in drafts if shop.passes(draft.source)]
        total = sum(weight for _, weight in passing)
        yield from ((draft, weight / total) for draft, weight in passing)
