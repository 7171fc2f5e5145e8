"""From a set of faulty answers to one finding, with a witness that is small and confirmed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crucible.core.records import Finding, Outcome, Witness
from crucible.domains.code.common.call_text import in_turn
from crucible.domains.code.common.cases import Answers, Case, Workload
from crucible.domains.code.guest.calls import RETURNED
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.inputs.shrinking import simpler_args
from crucible.domains.code.spec.trial import SolutionTrial, show

SHRINK_ROUNDS, HISTORY_TRIES, CANDIDATES = 25, 40, 150
LONG_HISTORY = 2000

Faults = dict[Case, str]
"""The cases that were answered wrongly, each with what was expected."""


@dataclass(frozen=True)
class CodeObligation:
    oracle: str
    name: str
    find_faults: Callable[[Answers], Faults]
    doubt: str | None = None
    """Why no breach of it can convict this solution."""

    def finding(self, outcome: Outcome, detail: str, **more: object) -> Finding:
        fields = {"oracle": self.oracle, "obligation": self.name, "outcome": outcome}
        return Finding.model_validate(fields | {"detail": detail, **more})


def rank(bench: TaskHarness, case: Case) -> tuple[bool, bool, int, str]:
    """The best witness can convict, looks like the examples, and is short."""
    return bool(bench.doubt(case)), not bench.is_near(case), len(case.text), case.text


def best(bench: TaskHarness, cases: Sequence[Case] | Faults) -> Case:
    shortest = sorted(cases, key=lambda case: len(case.packed))
    convicting = (case for case in shortest[CANDIDATES:] if not bench.doubt(case))
    return min(
        [*shortest[:CANDIDATES], next(convicting, shortest[0])], key=lambda c: rank(bench, c)
    )


def prosecute(
    trial: SolutionTrial, obligation: CodeObligation, faults: Faults, history: list[Case]
) -> Finding:
    """`history` holds the calls among which the faults were seen, in order."""
    finding = _prosecute(trial, obligation, faults, history)
    if trial.quick:
        return finding
    telling = (case for case in faults if not (finding.witness and trial.bench.doubt(case)))
    return finding.model_copy(update={"needs": trial.needs(obligation.oracle, telling)})


def _prosecute(
    trial: SolutionTrial, obligation: CodeObligation, faults: Faults, history: list[Case]
) -> Finding:
    bench, first = trial.bench, best(trial.bench, faults)

    def fails(case: Case, line: str) -> str | None:
        return obligation.find_faults({case: line}).get(case)

    if trial.quick:
        outcome = Outcome.SUSPICIOUS if bench.doubt(first) else Outcome.VIOLATED
        return obligation.finding(outcome, "", witness=Witness(call="", expected="", actual=""))
    if trial.convicted and history and not reproduce(trial, first, [], fails):
        detail = f"{clip(bench.render(first))} was answered wrongly, though not when called alone."
        return obligation.finding(Outcome.SUSPICIOUS, detail)  # one witness is enough
    case = first if trial.convicted and len(first.text) < 60 else _shrink(trial, obligation, first)
    if bench.doubt(case):
        line = trial.ask([case], bench.patient)[case]
        if doubt := bench.doubt(case, line):
            expected = fails(case, line) or faults[first]
            seen = Witness(call=bench.render(case), expected=expected, actual=show(line))
            return obligation.finding(Outcome.SUSPICIOUS, f"{tell(seen)}, but {doubt}.")
    found = reproduce(trial, case, [], fails) or reproduce(trial, first, history, fails)
    if not found:
        detail = (
            f"{clip(bench.render(first))} was answered wrongly, but not again in a fresh process."
        )
        return obligation.finding(Outcome.SUSPICIOUS, detail)
    case, witness = found
    unstable = not bench.is_stable(case) and "the reference's own answer varies"
    unsure = unstable or obligation.doubt or bench.unaccepted(obligation.name)
    if reason := bench.doubt(case, RETURNED + witness.actual) or unsure:
        return obligation.finding(Outcome.SUSPICIOUS, f"{tell(witness)}, but {reason}.")
    trial.convicted = True
    others = f" (one of {len(faults)} such inputs)" if len(faults) > 1 else ""
    odd = "" if bench.is_near(case) else " The contract allows it, though no example is like it."
    return obligation.finding(Outcome.VIOLATED, f"{tell(witness)}{others}.{odd}", witness=witness)


def _shrink(trial: SolutionTrial, obligation: CodeObligation, case: Case) -> Case:
    bench, pace = trial.bench, trial.brisk._replace(patience=2)
    for _ in range(SHRINK_ROUNDS):
        mark = rank(bench, case)
        smaller = [c for c in bench.admit(simpler_args(case.args)) if rank(bench, c) < mark]
        if not smaller or not (faults := obligation.find_faults(trial.ask(smaller, pace))):
            break
        case = best(bench, faults)
    return case


def reproduce(
    trial: SolutionTrial, case: Case, history: list[Case], fails: Callable[[Case, str], str | None]
) -> tuple[Case, Witness] | None:
    """Make the call in a fresh process; if it is right there, after as few others as will do."""
    pace = trial.bench.patient

    def witness(before: list[Case]) -> tuple[Case, Witness] | None:
        line = trial.process.run_afresh([*before, case], pace)[-1]
        if (expected := fails(case, line)) is None:
            return None
        return case, Witness(
            call=in_turn([trial.bench.render(each) for each in (*before, case)]),
            expected=expected,
            actual=clip(show(line), 60_000),
        )

    def still_fails(before: list[Case]) -> bool:
        lines = trial.process.run(Workload([*before, case], ladders=False), pace, reload=True)
        return fails(case, lines[-1]) is not None

    if (alone := witness([])) or case not in history:
        return alone
    last = len(history) - 1 - history[::-1].index(case)
    for before in ([case] * last, history[:last], history[: history.index(case)]):
        if found := witness(before):
            shorter = _shorten(before, still_fails)
            return (len(shorter) < len(before) and witness(shorter)) or found
    return None


def _shorten(calls: list[Case], still_fails: Callable[[list[Case]], bool]) -> list[Case]:
    width, start = max(1, len(calls) // 2), 0
    for _ in range(HISTORY_TRIES if len(calls) < LONG_HISTORY else 0):
        if start >= len(calls):
            width, start = width // 2, 0
        if not width:
            break
        if still_fails(fewer := calls[:start] + calls[start + width :]):
            calls = fewer
        else:  # where all the calls are the same, no other cut of this width can do better
            start = start + width if len(set(calls)) > 1 else len(calls)
    return calls


def tell(witness: Witness) -> str:
    verb = "" if witness.actual.startswith(("raised ", "ended ", "wrote ")) else "gave "
    return f"{clip(witness.call)} {verb}{clip(witness.actual)}, expected {clip(witness.expected)}"


def clip(text: str, most: int = 300) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
