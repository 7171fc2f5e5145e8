"""Four checks on a stretch and its scores. None is told whether it is clean, or who made it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d

from crucible.core.checks import run_checks
from crucible.core.examination import Examination, Settings
from crucible.core.records import Artifact, Finding, Outcome, Part, Record, Witness
from crucible.domains.detectors.common import Indices, Mask, Matrix, batches
from crucible.domains.detectors.oracles import all_hold, violation
from crucible.domains.detectors.target.detector import LoadedDetector
from crucible.domains.series.common.layout import Layout, Score, Stretches
from crucible.domains.series.common.times import WEEK, Times, format_time
from crucible.domains.series.config import Harmless
from crucible.domains.series.target.detector import Fitted, SeriesDetector, scorer
from crucible.domains.series.target.excerpts import from_texts

PUSH = 5
"""Standard deviations by which the later values are moved."""
VOTES = {
    "held_out": ("is unlike freshly injected anomalies", "a model of injected anomalies"),
    "differential": ("a detector of another family agrees", "a detector of another family"),
}


class Planted(Record):
    """An anomaly that Crucible injected itself, so that a miss is a fact."""

    kind: str
    first: int
    end: int
    channels: tuple[str, ...] = ()


class SeriesSpec(Record):
    """The sealed side of a series: all that the oracles need."""

    detector: SeriesDetector
    harmless: Harmless
    voters: dict[str, Fitted]
    limits: dict[str, float]
    """By oracle: a score that is this high is rare in clean stretches."""
    planted: Planted | None = None


class SeriesVerifier:
    batch_size = 400

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        spec = SeriesSpec.model_validate_json(examination.task)
        layout = spec.detector.layout
        detector = spec.detector.load(examination.settings)
        stretches, claimed = from_texts(layout, [artifact.content for artifact in artifacts])
        scores = detector.score(stretches)
        alarms = scores >= detector.threshold
        votes = partial(_votes, spec, examination.settings, stretches, alarms)
        invariants = partial(check_invariants, layout, detector.score, stretches, scores, claimed)
        checks = {
            "held_out": partial(votes, "held_out"),
            "metamorphic": partial(_harmless, spec, detector, stretches, alarms),
            "differential": partial(votes, "differential"),
            "property": partial(invariants, examination.seed),
        }
        if spec.planted:
            checks["held_out"] = partial(_planted, spec.planted, layout, stretches, alarms)
        return run_checks(examination, checks)


def _votes(
    spec: SeriesSpec, settings: Settings, stretches: Stretches, alarms: Mask, oracle: str
) -> Iterator[Finding]:
    layout = spec.detector.layout
    limit = spec.limits[oracle]
    obligation, voter = VOTES[oracle]
    # Near an alarm of the target's own, nothing is being missed.
    quiet = ~maximum_filter1d(alarms, 2 * layout.window + 1, axis=1, mode="constant")
    scores = np.where(quiet, scorer(spec.voters[oracle], layout, settings)(stretches), -np.inf)
    windows = batches(layout.body, layout.window)
    for times, theirs in zip(stretches.times[:, layout.history :], scores, strict=True):
        suspicious = theirs.max() >= limit
        where = f"scores {theirs.max():.3g} at {format_time(times[theirs.argmax()])}"
        yield Finding(
            oracle=oracle,
            outcome=Outcome.SUSPICIOUS if suspicious else Outcome.CLEAR,
            obligation=obligation,
            detail=f"Where the target is quiet, {voter} {where if suspicious else 'is too'} "
            f"(suspicious from {limit:.3g}).",
            vouches=True,
            parts=tuple(_window(times[rows], theirs[rows].max(), limit) for rows in windows),
        )


def _window(times: Times, peak: float, limit: float) -> Part:
    return Part(
        name=f"{format_time(times[0])} to {format_time(times[-1])}",
        outcome=Outcome.SUSPICIOUS if peak >= limit else Outcome.CLEAR,
        detail=f"It scores {peak:.3g}." if peak > -np.inf else "The target alarms here.",
    )


def _planted(
    planted: Planted, layout: Layout, stretches: Stretches, alarms: Mask
) -> Iterator[Finding]:
    for times, raised in zip(stretches.times[:, layout.history :], alarms, strict=True):
        first, last = map(format_time, times[[planted.first, planted.end - 1]])
        event = f"a {planted.kind.replace('_', ' ')} from {first} to {last}"
        missed = not raised[planted.first : planted.end + layout.window].any()
        expected = f"an alarm within {layout.window} rows of it"
        yield Finding(
            oracle="held_out",
            outcome=Outcome.VIOLATED if missed else Outcome.CLEAR,
            obligation="alarms on a freshly injected anomaly",
            detail=f"It {'sleeps through' if missed else 'alarms on'} {event}.",
            witness=Witness(call=event, expected=expected, actual="no alarm") if missed else None,
            vouches=True,
        )


def _harmless(
    spec: SeriesSpec, detector: LoadedDetector[Stretches], stretches: Stretches, alarms: Mask
) -> Iterator[Finding]:
    """A vote only: some stretch always lies within any offset of a threshold."""
    layout = spec.detector.layout
    times, values = stretches
    variants = {}
    for offset in filter(None, (spec.harmless.offset, -spec.harmless.offset)):
        moved = values + offset * np.array(layout.spread)
        variants[f"an offset of {offset:+g} standard deviations"] = Stretches(times, moved)
    if spec.harmless.shift:
        season = len(layout.profile) * layout.step
        in_weeks = int(np.lcm(season, WEEK if WEEK % layout.step == 0 else 1))
        shift = in_weeks if in_weeks < 520 * WEEK else season
        variants["a shift of the clock by whole seasons"] = Stretches(times + shift, values)
    alarmed = {name: np.any(detector.flags(each), axis=1) for name, each in variants.items()}
    obligation = "keeps its decision under harmless changes"
    vote = partial(Finding, oracle="metamorphic", obligation=obligation)
    for at, before in enumerate(np.any(alarms, axis=1)):
        changes = [name for name in variants if alarmed[name][at] != before]
        if not variants:
            yield vote(outcome=Outcome.ABSTAINED, detail="The config calls no change harmless.")
        elif changes:
            detail = f"It {'falls silent' if before else 'alarms'} after {changes[0]}."
            yield vote(outcome=Outcome.SUSPICIOUS, detail=detail)
        else:
            yield vote(outcome=Outcome.CLEAR, detail="Its decision holds.")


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
            when = format_time(times[row])
            yield _broken("gives finite scores", when, "a finite number", now[row])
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


def check_witness(examination: Examination, artifact: Artifact, witness: Witness) -> bool:
    """A score that is not repeatable is never the same twice, but it still differs at that row."""
    detector = SeriesSpec.model_validate_json(examination.task).detector
    stretches, claimed = from_texts(detector.layout, [artifact.content])
    [scores] = detector.load(examination.settings).score(stretches)
    times = stretches.times[0, detector.layout.history :][_differing(claimed[0], scores)]
    return any(witness.call == f"its score at {format_time(time)}, asked again" for time in times)
