"""Four checks on a stretch and its scores. None is told whether it is clean, or who made it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d

from crucible.core.checks import run_checks
from crucible.core.examination import Examination, Settings
from crucible.core.records import Artifact, Finding, Outcome, Part, Record, Witness
from crucible.domains.detectors.common import Mask, batches
from crucible.domains.detectors.target.detector import LoadedDetector
from crucible.domains.series.common.layout import Layout, Stretches
from crucible.domains.series.common.times import WEEK, Times, format_time
from crucible.domains.series.config import Harmless
from crucible.domains.series.oracles.invariants import check_invariants
from crucible.domains.series.target.detector import Fitted, SeriesDetector, scorer
from crucible.domains.series.target.excerpts import from_texts

VOTES = {
    "held_out": ("is unlike freshly injected anomalies", "a model of injected anomalies"),
    "differential": ("a detector of another family agrees", "a detector of another family"),
}


class Planted(Record):
    """An anomaly that Crucible injected itself, so that a miss is a fact."""

    kind: str
    first: int
    end: int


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
