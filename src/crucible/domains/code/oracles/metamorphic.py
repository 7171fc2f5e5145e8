"""Metamorphic: the declared relations hold, and no answer depends on the calls before it."""

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import Answers, CallResult, Case
from crucible.domains.code.guest.calls import pack
from crucible.domains.code.guest.literals import is_plain, parse
from crucible.domains.code.oracles.evidence import FaultCheck, best
from crucible.domains.code.spec.harness import Faults, TaskHarness
from crucible.domains.code.spec.inputs.traits import Standing
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.witnesses import CodeObligation, reproduce, tell

ORACLE = "metamorphic"
REORDERED = 60
REPEATED = 8
RELATED = 200
ORDER_FREE = CodeObligation(ORACLE, "answers do not depend on call order or count")


def examine(trial: SolutionTrial) -> list[Finding]:
    relations = [_RelationCheck(trial, name).examine() for name in trial.harness.outline.relations]
    return [_call_order(trial), *relations]


def _call_order(trial: SolutionTrial) -> Finding:
    harness = trial.harness
    sample = trial.answered_sample(REORDERED)
    if not sample:
        return ORDER_FREE.finding(Outcome.ABSTAINED, "It answered no ordinary input.")
    sample.sort(key=lambda case: case.factor > 0.25)  # a slow solution still gets the small ones
    sequence = [case for case in sample[:REPEATED] for _ in range(2)] + sample
    limits = trial.first_try._replace(budget=2 * trial.first_try.large)
    results = trial.process.run(sequence, limits, reload=True)
    again = zip(sequence, results, strict=True)
    changed = [case for case, new in again if _differ(harness, case, trial.answers[case], new)]
    if changed:
        return _confirm_change(trial, changed, trial.process.history)
    # With two answers, so that a program that gives up with one of them shows on the other.
    varied = list({trial.answers[case]: case for case in reversed(sample)}.values())[-2:]
    if repeats := trial.process.repeats_that_change(varied):
        last = trial.process.run_afresh(repeats, harness.limits)[-1]
        if _differ(harness, repeats[0], trial.answers[repeats[0]], last):
            return _confirm_change(trial, repeats[:1], repeats)
    made = sum(result.returned for result in results)
    return ORDER_FREE.clear(f"Same answers to {made} calls in another order.")


def _confirm_change(trial: SolutionTrial, changed: list[Case], history: list[Case]) -> Finding:
    if trial.quick:
        return ORDER_FREE.suspicious("")
    harness = trial.harness
    case = best(harness, dict.fromkeys(changed))
    [alone] = trial.process.run_afresh([case], harness.limits)

    def find_faults(answers: Answers) -> Faults:
        return {case: str(alone)} if _differ(harness, case, alone, answers[case]) else {}

    witness = reproduce(trial, case, history, find_faults)
    witness = witness or reproduce(trial, case, trial.history, find_faults)
    if not harness.is_stable(case) or harness.validity.doubt(case).standing > Standing.DOUBTFUL:
        return ORDER_FREE.finding(
            Outcome.ABSTAINED, f"{harness.render(case)[:300]} has no one answer."
        )
    unsure = harness.doubt(case) or harness.unaccepted(ORDER_FREE.name)
    if not witness or unsure:
        return ORDER_FREE.suspicious(f"{harness.render(case)} gave different answers.")
    trial.convicted = True
    detail = f"{tell(witness)}, as the last call gives alone."
    return ORDER_FREE.finding(Outcome.VIOLATED, detail, witness=witness)


def _differ(harness: TaskHarness, case: Case, first: CallResult, second: CallResult) -> bool:
    if harness.same(case, first, second) or first.unanswered or second.unanswered:
        return False
    if harness.outline.has_checker and first.returned and second.returned:
        return not all(harness.spec.check(None, [(case, first), (case, second)]))
    return True


class _RelationCheck:
    def __init__(self, trial: SolutionTrial, name: str) -> None:
        self._trial = trial
        self._harness = trial.harness
        self._name = name
        self._followers: dict[Case, Case] = {}
        self._checked = 0

    def examine(self) -> Finding:
        trial = self._trial
        relation = CodeObligation(ORACLE, self._name)
        sample = [*trial.inputs.mixed[:RELATED], *(c for c in trial.answers if not c.ordinary)]
        if faults := self._faults({case: trial.answers[case] for case in sample}):
            return FaultCheck(trial, relation, self._faults).confirm(faults, [])
        if not self._checked:
            reason = "The relation gave no valid second input, crashed, or fails on the reference."
            return relation.finding(Outcome.ERRORED, reason)
        return relation.clear(f"Holds on {self._checked} pairs of calls.", vouches=True)

    def _faults(self, answers: Answers) -> Faults:
        firsts = [case for case, result in answers.items() if result.returned]
        self._follow([case for case in firsts if case not in self._followers])
        pairs = [(case, self._followers[case]) for case in firsts if case in self._followers]
        seconds = self._trial.ask(second for _, second in pairs)
        pairs = [(first, second) for first, second in pairs if seconds[second].returned]
        if self._harness.outline.has_reference:  # what it breaks cannot be asked of others
            sound = self._hold([(a, a.expected, b.expected) for a, b in pairs])
            pairs = [pair for pair, ok in zip(pairs, sound, strict=True) if ok]
        held = self._hold([(a, answers[a], seconds[b]) for a, b in pairs])
        self._checked += sum(ok is not None for ok in held)
        return {
            first: f"an answer related by {self._name!r} to {self._harness.render(second)}, "
            f"which gave {seconds[second]}"
            for (first, second), ok in zip(pairs, held, strict=True)
            if ok is False
        }

    def _follow(self, cases: list[Case]) -> None:
        texts = self._harness.spec.request("transform", self._name, [case.packed for case in cases])
        each = zip(cases, texts, strict=True)
        wanted = {case: parse(text) for case, text in each if text and is_plain(text)}
        # The spec made these inputs, so only its precondition and reference can refuse them.
        admitted = self._harness.admit(wanted.values(), declared=True)
        allowed = {case.packed: case for case in admitted}
        for case, args in wanted.items():
            if follower := allowed.get(pack(args)):
                self._followers[case] = follower

    def _hold(self, triples: list[tuple[Case, CallResult, CallResult]]) -> list[bool | None]:
        pairs = [(first.text, second.text) for _, first, second in triples]
        rulings = self._harness.spec.request("relate", self._name, pairs)
        return [self._harness.same(*each) for each in triples] if rulings is None else list(rulings)
