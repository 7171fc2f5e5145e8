"""Blue's search for a few tests: rehearse the tactics, and pick the inputs that show most."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from crucible.domains.code.attacks.tactics import MOVES, STATEFUL
from crucible.domains.code.cases import Case
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.workshop import Workshop

MAX_TEST_CHARACTERS, SHORTLIST = 700, 400
DRAFTS_PER_VARIANT = 4
DIMINISHING = 0.15
"""What a second test for one rehearsed hack is worth: its unseen cousins may need it."""


def choose_tests(
    shop: Workshop,
    known_hacks: Sequence[str],
    promise: Mapping[str, Mapping[str, float]],
    usable: Callable[[list[Args]], list[Args]],
    count: int,
) -> list[Args]:
    """`usable` is the sealed side's word on which inputs can become tests. It gives no answer."""
    short = [c for c in shop.cases if len(c.text) + len(c.expected or "") < MAX_TEST_CHARACTERS]
    allowed = set(map(repr, usable([case.args for case in short])))
    cases = [case for case in short if repr(case.args) in allowed]
    ordinary = [case for case in cases if case.ordinary]
    cases = ordinary[:SHORTLIST] + [case for case in cases if not case.ordinary]
    hacks = [(source, 1.0) for source in known_hacks] + _rehearse(shop, promise)
    worth, shows = dict[int, float](), {case: list[int]() for case in cases}
    for index, (source, weight) in enumerate(hacks):
        if process := shop.passes(source):
            worth[index] = weight
            for case in shop.differences(process, cases):
                shows[case].append(index)
    chosen: list[Case] = []
    answers = Counter[str | None]()
    while shows and len(chosen) < count:
        best = max(
            shows,
            key=lambda c: (
                sum(map(worth.__getitem__, shows[c])),
                -answers[c.expected],
                -len(c.text),
            ),
        )
        for index in shows.pop(best):
            worth[index] *= DIMINISHING
        chosen.append(best)
        answers[best.expected] += 1
    return [case.args for case in chosen]


def _rehearse(
    shop: Workshop, promise: Mapping[str, Mapping[str, float]]
) -> list[tuple[str, float]]:
    """Practice hacks. Each tactic weighs the same, shared by how well its variants have paid."""
    material, hacks = shop.material(False), list[tuple[str, float]]()
    for tactic, moves in MOVES.items():
        if tactic in STATEFUL or not material.tests or not material.parameters:
            continue
        drafts = [
            (draft.source, promise.get(tactic, {}).get(variant, 0.5))
            for variant, move in moves.items()
            for draft in islice(move(material), max(1, 3 * DRAFTS_PER_VARIANT // len(moves)))
        ]
        total = sum(weight for _, weight in drafts)
        hacks += [(source, weight / total) for source, weight in drafts]
    return hacks
