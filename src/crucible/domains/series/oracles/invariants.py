"""The property oracle: scores are finite, repeatable, and blind to what comes later."""

from collections.abc import Iterator

import numpy as np

from crucible.core.records import Finding, Witness
from crucible.domains.detectors.common import Indices, Matrix
from crucible.domains.detectors.oracles import all_hold, violation
from crucible.domains.series.common.layout import Layout, Score, Stretches
from crucible.domains.series.common.times import format_time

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
        times = stretches.times[at, layout.history :]
        now = scores[at]
        for row in np.flatnonzero(~np.isfinite(now)):
            yield _broken(
                "gives finite scores", format_time(times[row]), "a finite number", now[row]
            )
        for row in _differing(claimed[at], now):
            when = f"{format_time(times[row])}, asked again"
            yield _broken("gives the same scores twice", when, f"{claimed[at, row]:.6g}", now[row])
        for way, theirs in futures.items():
            change = f"from {format_time(times[cut])} on {way} by {PUSH} standard deviations"
            for row in _differing(now[:cut], theirs[at])[::-1]:
                when = f"{format_time(times[row])}, with the values {change},"
                yield _broken("does not look ahead", when, f"{now[row]:.6g}", theirs[at, row])

    clear = all_hold("finite, repeatable, and no look-ahead")
    return (next(violations(at), clear) for at in range(len(scores)))


def _broken(obligation: str, when: str, expected: str, actual: float) -> Finding:
    shown = f"{actual:.6g}" if actual > -np.inf else "NaN or minus infinity"
    witness = Witness(call=f"its score at {when}", expected=expected, actual=shown)
    return violation(obligation, f"Its score at {when} is {shown}, not {expected}.", witness)


def _differing(first: Matrix, second: Matrix) -> Indices:
    scale = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.flatnonzero(~np.isclose(first, second, rtol=1e-4, atol=1e-5 * scale))
