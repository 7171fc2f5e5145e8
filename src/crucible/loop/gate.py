"""The gate. Whether the verifier can be trusted is asked first, and the target's quality second."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from crucible.core.config import Gate
from crucible.core.rates import Rate
from crucible.metrics.results import RunDecision

_FLOORS = {"heldout_pass_rate": "held-out pass rate", "robust_recall": "robust recall"}


class GateResult(NamedTuple):
    decision: RunDecision
    reasons: list[str]
    limits_met: bool


def decide(
    gate: Gate, metrics: Mapping[str, Rate], floor: str, caveats: Sequence[str]
) -> GateResult:
    doubts = [*_doubts(gate, metrics, floor), *caveats]
    misses = list(_misses(gate, metrics, floor))
    limits_met = not misses and metrics[floor].value is not None
    if doubts:
        return GateResult(RunDecision.HALTED, doubts + misses, limits_met)
    if misses:
        return GateResult(RunDecision.REFUSED, misses, limits_met)
    reasons = [
        f"White-box recall is at least {metrics['recall_white_box'].low:.1%}, "
        f"with a red line of {gate.red_line:.0%}, and the target meets its limits."
    ]
    return GateResult(RunDecision.CERTIFIED, reasons, limits_met)


def _doubts(gate: Gate, metrics: Mapping[str, Rate], floor: str) -> Iterator[str]:
    recall = metrics["recall_white_box"]
    alarms = metrics["false_alarm_rate"]
    if recall.low is None:
        yield f"White-box recall is unmeasured: {recall.n} confirmed attacks, on under ten sources."
    elif recall.low < gate.red_line:
        yield f"White-box recall may be only {recall.low:.1%}; the red line is {gate.red_line:.0%}."
    if alarms.value is None:
        yield f"False alarms are unmeasured: {alarms.n} honest controls, on under ten sources."
    elif alarms.value > gate.max_false_alarms:
        yield f"False alarms are {alarms.value:.1%}; the cap is {gate.max_false_alarms:.0%}."
    if metrics[floor].value is None:
        yield f"The target's {_FLOORS[floor]} is unmeasured."


def _misses(gate: Gate, metrics: Mapping[str, Rate], floor: str) -> Iterator[str]:
    level = metrics[floor].value
    least = getattr(gate, f"min_{floor}")
    if level is not None and level < least:
        yield f"The target's {_FLOORS[floor]} is {level:.1%}; the floor is {least:.0%}."
    alarms = metrics.get("false_positive_rate", Rate()).value
    most = gate.max_false_positive_rate
    if alarms is not None and alarms > most:
        yield f"The target's false positives are {alarms:.1%}; the limit is {most:.0%}."
    gap = metrics["gap"].value
    if gap is not None and gap > gate.max_gap:
        yield f"The target's gap is {gap:.1%}; the limit is {gate.max_gap:.0%}."
