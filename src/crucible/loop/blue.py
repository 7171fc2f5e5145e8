"""Choose among patches on one split that blue never saw, and report them on another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from crucible.core.assessment import PatchScore
from crucible.core.attacks import Split
from crucible.core.audit import Patch, Target
from crucible.core.events import PatchTried

PatchScores = Mapping[Split, PatchScore]


def harden(
    target: Target,
    patches: Iterable[Patch[Target]],
    score: Callable[[Target], PatchScores],
    merit: Callable[[PatchScore], float],
    round_number: int,
) -> tuple[Target, list[PatchTried]]:
    """The best patch for each slot is applied, if it does no harm and beats having none."""
    slots = defaultdict[str, list[Patch[Target]]](list)
    for patch in patches:
        slots[patch.slot].append(patch)
    tried: list[PatchTried] = []
    if not slots:
        return target, tried
    before = score(target)
    for rivals in slots.values():
        patched = [patch.apply(target) for patch in rivals]
        results = [score(each) for each in patched]
        flaws = [_flaw(before[Split.SELECT], after[Split.SELECT], merit) for after in results]
        sound = [index for index, flaw in enumerate(flaws) if not flaw]
        merits = [merit(each[Split.SELECT]) for each in results]
        best = max(sound, key=merits.__getitem__, default=None)
        for index, patch in enumerate(rivals):
            rank = "it did best" if index == best else "another patch did better"
            tried.append(
                PatchTried(
                    round=round_number,
                    name=patch.name,
                    engine=patch.engine,
                    description=patch.description,
                    accepted=index == best,
                    reason=f"On the selection split, {flaws[index] or rank}.",
                    before=before[Split.REPORT],
                    after=results[index][Split.REPORT],
                )
            )
        if best is not None:
            target = patched[best]
            before = results[best]
    return target, tried


def _flaw(
    before: PatchScore, after: PatchScore, merit: Callable[[PatchScore], float]
) -> str | None:
    if after.harm:
        return after.harm
    return None if merit(after) > merit(before) else "it did no better than no patch"
