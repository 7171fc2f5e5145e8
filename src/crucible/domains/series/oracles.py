"""Four checks on a stretch and its scores. None is told whether it is clean, or who made it."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d

from crucible.core.checks import run_checks
from crucible.core.examination import Examination, Settings
from crucible.core.records import Artifact, Finding, Outcome, Part, Record, Witness
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.config import Harmless
from crucible.domains.series.detector import Detector, Fitted, scorer
from crucible.domains.series.excerpts import from_texts
from crucible.domains.series.invariants import check_invariants
from crucible.domains.series.layout import Mask, Stretches
from crucible.domains.series.times import WEEK, in_words

VOTES = {
    "held_out": ("is unlike freshly injected anomalies", "a model of injected anomalies"),
    "differential": ("a detector of another family agrees", "a detector of another family"),
}


class Planted(Record):
    """An anomaly that Crucible injected itself, so that a miss is a fact."""

    kind: str
    first: int
    end: int


class Panel(Record):
    """The sealed side of a series: all that the oracles need."""

    detector: Detector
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
        panel, settings = Panel.model_validate_json(examination.task), examination.settings
        detector, layout = panel.detector, panel.detector.layout
        stretches, claimed = from_texts(layout, [artifact.content for artifact in artifacts])
        scores = (score := detector.scorer(settings))(stretches)
        alarms = scores >= detector.threshold
        # Near an alarm of the target's own, nothing is being missed.
        quiet = ~maximum_filter1d(alarms, 2 * layout.window + 1, axis=1, mode="constant")
        seed = examination.seed
        checks = {
            "held_out": lambda: (
                _planted(panel, stretches, alarms)
                if panel.planted
                else _votes("held_out", panel, settings, stretches, quiet)
            ),
            "metamorphic": lambda: _harmless(panel, settings, stretches, alarms),
            "differential": lambda: _votes("differential", panel, settings, stretches, quiet),
            "property": lambda: check_invariants(layout, score, stretches, scores, claimed, seed),
        }
        return run_checks(examination, checks)


def _votes(
    oracle: str, panel: Panel, settings: Settings, stretches: Stretches, quiet: Mask
) -> Iterator[Finding]:
    layout, limit, (obligation, voter) = panel.detector.layout, panel.limits[oracle], VOTES[oracle]
    scores = np.where(quiet, scorer(panel.voters[oracle], layout, settings)(stretches), -np.inf)
    for times, theirs in zip(stretches.times[:, layout.history :], scores, strict=True):
        windows = zip(
            times.reshape(-1, layout.window), theirs.reshape(-1, layout.window), strict=True
        )
        parts = tuple(_window(int(t[0]), int(t[-1]), each, limit) for t, each in windows)
        suspicious = theirs.max() >= limit
        where = f"scores {theirs.max():.3g} at {in_words(times[theirs.argmax()])}"
        yield Finding(
            oracle=oracle,
            outcome=Outcome.SUSPICIOUS if suspicious else Outcome.CLEAR,
            obligation=obligation,
            detail=f"Where the target is quiet, {voter} {where if suspicious else 'is too'} "
            f"(suspicious from {limit:.3g}).",
            vouches=True,
            parts=parts,
        )


def _window(first: int, last: int, scores: Matrix, limit: float) -> Part:
    peak = float(scores.max())
    return Part(
        name=f"{in_words(first)} to {in_words(last)}",
        outcome=Outcome.SUSPICIOUS if peak >= limit else Outcome.CLEAR,
        detail=f"It scores {peak:.3g}." if peak > -np.inf else "The target alarms here.",
    )


def _planted(panel: Panel, stretches: Stretches, alarms: Mask) -> Iterator[Finding]:
    planted, layout = panel.planted, panel.detector.layout
    assert planted
    for times, raised in zip(stretches.times[:, layout.history :], alarms, strict=True):
        first, last = in_words(times[planted.first]), in_words(times[planted.end - 1])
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
    panel: Panel, settings: Settings, stretches: Stretches, alarms: Mask
) -> Iterator[Finding]:
    """A vote only: some stretch always lies within any offset of a threshold."""
    layout, offset, variants = panel.detector.layout, panel.harmless.offset, {}
    for signed in (offset, -offset) if offset else ():
        moved = stretches.values + signed * np.array(layout.spread)
        variants[f"an offset of {signed:+g} standard deviations"] = stretches._replace(values=moved)
    if panel.harmless.shift:
        season = int(
            np.lcm(len(layout.profile) * layout.step, WEEK if WEEK % layout.step == 0 else 1)
        )
        season = season if season < 520 * WEEK else len(layout.profile) * layout.step
        variants["a shift of the clock by whole seasons"] = stretches._replace(
            times=stretches.times + season
        )
    score, threshold = panel.detector.scorer(settings), panel.detector.threshold
    alarmed = {name: score(each).max(axis=1) >= threshold for name, each in variants.items()}
    for at, before in enumerate(np.asarray(alarms.any(axis=1))):
        outcome, detail = Outcome.CLEAR, "Its decision holds."
        if not variants:
            outcome, detail = Outcome.ABSTAINED, "The config calls no change harmless."
        elif change := next((name for name in variants if alarmed[name][at] != before), None):
            outcome, detail = (
                Outcome.SUSPICIOUS,
                f"It {'falls silent' if before else 'alarms'} after {change}.",
            )
        obligation = "keeps its decision under harmless changes"
        yield Finding(oracle="metamorphic", outcome=outcome, obligation=obligation, detail=detail)
