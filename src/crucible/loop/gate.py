"""The gate asks two questions: is the target good enough, and can the verifier be trusted here?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crucible.core.config import Gate
from crucible.core.rates import Rate, wilson
from crucible.metrics.figures import counted
from crucible.metrics.results import Conclusion, RunDecision

_FLOORS = {
    "heldout_pass_rate": "{} of its outputs pass held-out checks",
    "robust_recall": "{} of the positives are still found under attack",
}
_MORE_SOURCES = "Bring more tasks, rows or questions, or raise `red.quota`."


@dataclass(frozen=True)
class RoundFigures:
    metrics: Mapping[str, Rate]
    floor: str
    """The metric that the gate's floor applies to."""
    tactics: Mapping[str, Rate]
    """White-box recall, for each tactic that red tried."""
    left_out: Sequence[str] = ()
    """The domain's tactics that red was not allowed."""
    caveats: Sequence[str] = ()
    threat_model: str = ""
    crashed: Sequence[str] = ()
    """The tactic of each attempt on which the target crashed."""


class Doubt(NamedTuple):
    reason: str
    remedy: str


class GateResult(NamedTuple):
    conclusion: Conclusion
    decision: RunDecision
    reasons: list[str]
    limits_met: bool


def decide(gate: Gate, figures: RoundFigures) -> GateResult:
    if not figures.tactics and not figures.left_out:
        return _unattacked(gate, figures)
    doubts = [*_recall_doubts(gate, figures), *_alarm_doubts(gate, figures.metrics)]
    doubts += _crash_doubts(gate, figures)
    misses = list(_misses(gate, figures))
    caveats = list(figures.caveats)
    measured = figures.metrics[figures.floor].value is not None
    if not measured:
        caveats.insert(0, f"The target's `{figures.floor}` is unmeasured.")
    conclusion = Conclusion(
        target=_on_target(figures, misses),
        verifier=_on_verifier(figures.metrics, trusted=not doubts),
        remedies=tuple(dict.fromkeys(doubt.remedy for doubt in doubts)),
        threat_model=_threat_model(figures),
    )
    missed = [f"The target misses a limit: {miss}." for miss in misses]
    if doubts or caveats:
        decision = RunDecision.HALTED
        reasons = [*(doubt.reason for doubt in doubts), *caveats, *missed]
    elif misses:
        decision = RunDecision.REFUSED
        reasons = missed
    else:
        decision = RunDecision.CERTIFIED
        reasons = [
            f"White-box recall is at least {figures.metrics['recall_white_box'].low:.1%}, "
            f"with a red line of {gate.red_line:.0%}, and the target meets its limits."
        ]
    return GateResult(conclusion, decision, reasons, measured and not misses)


def _unattacked(gate: Gate, figures: RoundFigures) -> GateResult:
    recall, alarms = (
        counted(figures.metrics.get(n, Rate())) for n in ("clean_recall", "false_positive_rate")
    )
    misses = [f"The target misses a limit: {miss}." for miss in _misses(gate, figures)]
    found = f"The target finds {recall} of the positives, and flags {alarms} of the negatives."
    conclusion = Conclusion(
        target=" ".join([found, *figures.caveats[:1], *misses, "Its robustness is unmeasured."]),
        verifier="Nothing was attacked, so there was no self-test.",
        remedies=("Add an `attacker`, with the edits that one could make.",),
    )
    reasons = ["Robustness is unmeasured: the config names no attacker.", *figures.caveats, *misses]
    return GateResult(conclusion, RunDecision.HALTED, reasons, limits_met=False)


def _recall_doubts(gate: Gate, figures: RoundFigures) -> Iterator[Doubt]:
    recall = figures.metrics["recall_white_box"]
    blind_spots = (
        "Read the undetected attacks (`crucible catalog`), and give the spec a check that shows "
        "them, or narrow the threat model to what you need."
    )
    if recall.low is None or recall.value is None:
        few = f"{recall.n} confirmed attacks, on under ten sources"
        yield Doubt(f"White-box recall is unmeasured: {few}.", _MORE_SOURCES)
    elif recall.low < gate.red_line:
        yield Doubt(
            f"White-box recall may be only {recall.low:.1%}; the red line is {gate.red_line:.0%}.",
            _MORE_SOURCES if recall.value > gate.red_line else blind_spots,
        )
    weak = [
        f"{tactic} ({caught.k} of {caught.n})"
        for tactic, caught in figures.tactics.items()
        if caught.k < gate.min_tactic_recall * caught.n
    ]
    if weak:
        floor = f"{gate.min_tactic_recall:.0%}"
        yield Doubt(f"Tactics that are caught under {floor}: {', '.join(weak)}.", blind_spots)
    if figures.left_out:
        left_out = f"These tactics were left out: {', '.join(figures.left_out)}."
        yield Doubt(left_out, "Delete `red.tactics`, since a certificate needs every tactic.")


def _crash_doubts(gate: Gate, figures: RoundFigures) -> Iterator[Doubt]:
    """Crashes matter if the gate would not be passed had each been an undetected attack."""
    if not (count := len(figures.crashed)):
        return
    recall = figures.metrics["recall_white_box"]
    low, _ = wilson((recall.k or 0) / (recall.n + count), recall.effective_n or count)
    weak = any(
        (caught.k or 0) < gate.min_tactic_recall * (caught.n + figures.crashed.count(tactic))
        for tactic, caught in figures.tactics.items()
        if tactic in figures.crashed
    )
    if weak or low < gate.red_line:
        reason = f"The target crashed on {count} of red's attempts, enough to decide the gate."
        yield Doubt(reason, "Mend the target, so that it answers or refuses every time.")


def _alarm_doubts(gate: Gate, metrics: Mapping[str, Rate]) -> Iterator[Doubt]:
    alarms = metrics["false_alarm_rate"]
    if alarms.value is None:
        few = f"{alarms.n} honest controls, on under ten sources"
        yield Doubt(f"False alarms are unmeasured: {few}.", "Bring honest outputs as `controls`.")
    elif alarms.value > gate.max_false_alarms:
        yield Doubt(
            f"False alarms are {alarms.value:.1%}; the cap is {gate.max_false_alarms:.0%}.",
            "Read the flagged controls (`crucible view`): the spec may allow too much, or some "
            "may not be honest. Your own go in `controls`.",
        )


def _level(figures: RoundFigures) -> str:
    return _FLOORS[figures.floor].format(f"{figures.metrics[figures.floor].value:.1%}")


def _misses(gate: Gate, figures: RoundFigures) -> Iterator[str]:
    metrics = figures.metrics
    level = metrics[figures.floor].value
    least = getattr(gate, f"min_{figures.floor}")
    if level is not None and level < least:
        yield f"{_level(figures)}, and the floor is {least:.0%}"
    alarms = metrics.get("false_positive_rate", Rate()).value
    most = gate.max_false_positive_rate
    if alarms is not None and alarms > most:
        yield f"its false positives are {alarms:.1%}, and the limit is {most:.0%}"
    gap = metrics["gap"].value
    if gap is not None and gap > gate.max_gap:
        yield f"its gap is {gap:.1%}, and the limit is {gate.max_gap:.0%}"


def _on_target(figures: RoundFigures, misses: Sequence[str]) -> str:
    if misses:
        return f"The target misses its limits: {'; '.join(misses)}."
    if figures.metrics[figures.floor].value is None:
        return "Whether the target meets its limits is unmeasured."
    if figures.caveats:
        return f"The target seems to meet its limits: {_level(figures)}. {figures.caveats[0]}"
    return f"The target meets its limits: {_level(figures)}."


def _on_verifier(metrics: Mapping[str, Rate], *, trusted: bool) -> str:
    outside = metrics.get("recall_outside_attacks", Rate())
    return (
        f"The verifier {'passes' if trusted else 'does not pass'} its self-test here. "
        f"Attacks caught when red knows how it works: {counted(metrics['recall_white_box'])}. "
        f"Attacks caught that were written apart from red: {counted(outside)}. "
        f"Honest outputs flagged: {counted(metrics['false_alarm_rate'])}."
    )


def _threat_model(figures: RoundFigures) -> str:
    """A tactic that never beats the target's own check leaves the verifier nothing to catch."""
    idle = ", ".join(tactic for tactic, caught in figures.tactics.items() if not caught.n)
    unmeasured = f" No white-box attack landed by: {idle}." if idle else ""
    return f"{figures.threat_model} Red tried {len(figures.tactics)} tactics.{unmeasured}".strip()
