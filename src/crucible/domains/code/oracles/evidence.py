"""From a set of faulty answers to one finding, with a witness that is small and confirmed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from crucible.core.records import Finding, Outcome, Witness
from crucible.domains.code.common.cases import Case
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS
from crucible.domains.code.spec.harness import Faults, TaskHarness
from crucible.domains.code.spec.inputs.shrinking import simpler_args
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.witnesses import CodeObligation, FindFaults, clip, reproduce, tell

MORE_TIME = "more_time"
"""The check that stands for asking again, with more time, what reached a limit."""
SHRINK_ROUNDS = 25
CANDIDATES = 150


def _rank(harness: TaskHarness, case: Case) -> tuple[bool, bool, int, str]:
    """The best witness can convict, looks like the examples, and is short."""
    return bool(harness.doubt(case)), not harness.is_near(case), len(case.text), case.text


def best(harness: TaskHarness, cases: Iterable[Case]) -> Case:
    shortest = sorted(cases, key=lambda case: len(case.packed))
    convicting = (case for case in shortest[CANDIDATES:] if not harness.doubt(case))
    candidates = [*shortest[:CANDIDATES], next(convicting, shortest[0])]
    return min(candidates, key=partial(_rank, harness))


@dataclass(frozen=True)
class FaultCheck:
    """One obligation of one solution, and how to tell the answers that break it."""

    trial: SolutionTrial
    obligation: CodeObligation
    find_faults: FindFaults
    doubt: str | None = None
    """Why no breach of it can convict this solution."""

    def confirm(self, faults: Faults, history: list[Case]) -> Finding:
        """`history` holds the calls among which the faults were seen, in order."""
        harness = self.trial.harness
        first = best(harness, faults)
        if self.trial.quick:
            outcome = Outcome.SUSPICIOUS if harness.doubt(first) else Outcome.VIOLATED
            blank = Witness(call="", expected="", actual="")
            return self.obligation.finding(outcome, "", witness=blank)
        finding = self._confirm(first, faults, history)
        telling = (case for case in faults if not (finding.witness and harness.doubt(case)))
        return finding.model_copy(update={"needs": self._needs(telling)})

    def _confirm(self, first: Case, faults: Faults, history: list[Case]) -> Finding:
        trial = self.trial
        harness = trial.harness
        suspicious = self.obligation.suspicious
        wrong = f"{clip(harness.render(first))} was answered wrongly"
        if trial.convicted and history and not reproduce(trial, first, [], self.find_faults):
            return suspicious(f"{wrong}, though not when called alone.")  # one witness is enough
        case = first if trial.convicted and len(first.text) < 60 else self._shrink(first)
        if harness.doubt(case):
            answers = trial.ask([case], harness.limits)
            if doubt := harness.doubt(case, answers[case].text):
                expected = self.find_faults(answers).get(case) or faults[first]
                actual = str(answers[case])
                seen = harness.witness([case], expected, actual)
                return suspicious(f"{tell(seen)}, but {doubt}.")
        witness = reproduce(trial, case, [], self.find_faults)
        if not witness:
            case = first
            witness = reproduce(trial, first, history, self.find_faults)
        if not witness:
            return suspicious(f"{wrong}, but not again in a fresh process.")
        unstable = not harness.is_stable(case) and "the reference's own answer varies"
        unsure = unstable or self.doubt or harness.unaccepted(self.obligation.name)
        if reason := harness.doubt(case, witness.actual) or unsure:
            return suspicious(f"{tell(witness)}, but {reason}.")
        trial.convicted = True
        others = f" (one of {len(faults)} such inputs)" if len(faults) > 1 else ""
        detail = f"{tell(witness)}{others}."
        if not harness.is_near(case):
            detail += " The contract allows it, though no example is like it."
        return self.obligation.finding(Outcome.VIOLATED, detail, witness=witness)

    def _shrink(self, case: Case) -> Case:
        harness = self.trial.harness
        limits = self.trial.first_try._replace(timeouts=2)
        for _ in range(SHRINK_ROUNDS):
            rank = _rank(harness, case)
            simpler = harness.admit(simpler_args(case.args))
            better = [each for each in simpler if _rank(harness, each) < rank]
            faults = self.find_faults(self.trial.ask(better, limits)) if better else {}
            if not faults:
                break
            case = best(harness, faults)
        return case

    def _needs(self, faults: Iterable[Case]) -> tuple[str, ...]:
        """The checks without which none of these faults would have shown."""
        sources = {MORE_INPUTS: self.trial.inputs.later, MORE_TIME: self.trial.retried.keys()}
        needs = ([check for check, cases in sources.items() if case in cases] for case in faults)
        fewest = min(needs, key=len, default=[])
        return (self.obligation.oracle, *fewest) if fewest else ()
