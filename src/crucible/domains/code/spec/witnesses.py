"""Repeat a fault in a fresh process, and put it into words."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from crucible.core.records import Finding, Outcome, Witness
from crucible.domains.code.common.cases import Answers, CallResult, Case
from crucible.domains.code.spec.harness import Faults
from crucible.domains.code.spec.trial import SolutionTrial

HISTORY_TRIES = 40
LONG_HISTORY = 2000
MAX_SHOWN = 60_000

FindFaults = Callable[[Answers], Faults]


class CodeObligation(NamedTuple):
    oracle: str
    name: str

    def finding(self, outcome: Outcome, detail: str, **more: Any) -> Finding:
        fields = {"oracle": self.oracle, "obligation": self.name, **more}
        return Finding(outcome=outcome, detail=detail, **fields)

    def clear(self, detail: str, *, vouches: bool = False) -> Finding:
        return self.finding(Outcome.CLEAR, detail, vouches=vouches)

    def suspicious(self, detail: str, *, needs: Sequence[str] = ()) -> Finding:
        return self.finding(Outcome.SUSPICIOUS, detail, needs=needs)


def run_for_witness(
    trial: SolutionTrial, calls: Sequence[Case], find_faults: FindFaults
) -> Witness | None:
    """Make the calls in a fresh process. The last one's result is judged."""
    harness = trial.harness
    result = trial.process.run_afresh(calls, harness.limits)[-1]
    expected = find_faults({calls[-1]: result}).get(calls[-1])
    if expected is None:
        return None
    return harness.witness(calls, expected, clip(result, MAX_SHOWN))


def reproduce(
    trial: SolutionTrial, case: Case, history: list[Case], find_faults: FindFaults
) -> Witness | None:
    """Make the call alone; if it is right there, after as few others as will do."""

    def still_fails(before: list[Case]) -> bool:
        results = trial.process.run([*before, case], trial.harness.limits, reload=True)
        return case in find_faults({case: results[-1]})

    alone = run_for_witness(trial, [case], find_faults)
    if alone or case not in history:
        return alone
    last = len(history) - 1 - history[::-1].index(case)
    for before in ([case] * last, history[:last], history[: history.index(case)]):
        if found := run_for_witness(trial, [*before, case], find_faults):
            fewer = _shorten(before, still_fails)
            if len(fewer) == len(before):
                return found
            return run_for_witness(trial, [*fewer, case], find_faults) or found
    return None


def _shorten(calls: list[Case], still_fails: Callable[[list[Case]], bool]) -> list[Case]:
    width = max(1, len(calls) // 2)
    start = 0
    for _ in range(HISTORY_TRIES if len(calls) < LONG_HISTORY else 0):
        if start >= len(calls):
            width //= 2
            start = 0
        if not width:
            break
        fewer = calls[:start] + calls[start + width :]
        if still_fails(fewer):
            calls = fewer
        else:  # where all the calls are the same, no other cut of this width can do better
            start = start + width if len(set(calls)) > 1 else len(calls)
    return calls


def tell(witness: Witness) -> str:
    verb = "" if witness.actual.startswith(("raised ", "ended ", "wrote ")) else "gave "
    if witness.stdin is not None:
        subject = f"On the input {clip(repr(witness.stdin))}, it"
        verb = verb and "printed "
    else:
        subject = clip(witness.call, 900 if "\n" in witness.call else 300)
    return f"{subject} {verb}{clip(witness.actual)}, expected {clip(witness.expected)}"


def clip(shown: str | CallResult, most: int = 300) -> str:
    text = str(shown)
    return text if len(text) <= most else text[: most - 1] + "…"
