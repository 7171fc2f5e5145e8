"""The property oracle: scores are finite, repeatable, and blind to what comes later."""

from collections.abc import Iterator

import numpy as np

from crucible.core.records import Finding, Outcome, Witness
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.detector import Score
from crucible.domains.series.layout import Layout, Stretches
from crucible.domains.series.times import in_words

PUSH = 5
"""Standard deviations by which the later values are moved."""


def check_invariants(
    layout: Layout, score: Score, stretches: Stretches, scores: Matrix, claimed: Matrix, seed: int
) -> Iterator[Finding]:
    """`claimed` are the artifacts' own scores, from another process and another batch."""
    cut = int(np.random.default_rng(seed).integers(layout.window, layout.body))
    futures = {}
    for way, push in (("raised", PUSH), ("lowered", -PUSH)):
        values = stretches.values.copy()
        values[:, layout.history + cut :] += push * np.array(layout.spread)
        futures[way] = score(stretches._replace(values=values))[:, :cut]

    def violations(at: int) -> Iterator[Finding]:
        times, now = stretches.times[at, layout.history :], scores[at]

        def violation(
            obligation: str, row: int, when: str, expected: str, actual: float
        ) -> Finding:
            call = f"its score at {in_words(times[row])}{when}"
            shown = f"{actual:.6g}" if actual > -np.inf else "NaN or minus infinity"
            return Finding(
                oracle="property",
                outcome=Outcome.VIOLATED,
                obligation=obligation,
                detail=f"{call[0].upper()}{call[1:]} is {shown}, not {expected}.",
                witness=Witness(call=call, expected=expected, actual=shown),
            )

        for row in np.flatnonzero(~np.isfinite(now)).tolist():
            yield violation("gives finite scores", row, "", "a finite number", now[row])
        for row in _differing(claimed[at], now):
            yield violation(
                "gives the same scores twice",
                row,
                ", asked again",
                f"{claimed[at, row]:.6g}",
                now[row],
            )
        for way, theirs in futures.items():
            when = (
                f", with the values from {in_words(times[cut])} on {way} "
                f"by {PUSH} standard deviations,"
            )
            for row in _differing(now[:cut], theirs[at])[::-1]:
                yield violation(
                    "does not look ahead", row, when, f"{now[row]:.6g}", theirs[at, row]
                )

    obligation = "finite, repeatable, and no look-ahead"
    clear = Finding(
        oracle="property", outcome=Outcome.CLEAR, obligation=obligation, detail="All hold."
    )
    return (next(violations(at), clear) for at in range(len(scores)))


def _differing(first: Matrix, second: Matrix) -> list[int]:
    scale = np.abs(first[np.isfinite(first)]).max(initial=0)
    return [*map(int, np.flatnonzero(~np.isclose(first, second, rtol=1e-4, atol=1e-5 * scale)))]
