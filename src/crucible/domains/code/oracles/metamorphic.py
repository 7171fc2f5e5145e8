"""Metamorphic: the declared relations hold, and no answer depends on the calls before it."""

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import Answers, Case, Workload, returned, unanswered
from crucible.domains.code.guest.literals import is_plain, parse
from crucible.domains.code.oracles.evidence import (
    CodeObligation,
    Faults,
    best,
    prosecute,
    reproduce,
    tell,
)
from crucible.domains.code.spec.trial import SolutionTrial, show

ORACLE = "metamorphic"
REORDERED, REPEATED, RELATED = 60, 8, 200
ORDER_FREE = CodeObligation(
    ORACLE, "answers do not depend on call order or count", lambda answers: {}
)


def examine(trial: SolutionTrial) -> list[Finding]:
    relations = [_Relation(trial, name).examine() for name in trial.bench.outline.relations]
    return [_call_order(trial), *relations]


def _call_order(trial: SolutionTrial) -> Finding:
    sample = [case for case in trial.exam.mixed[:REORDERED] if returned(trial.answers[case])]
    if not sample:
        return ORDER_FREE.finding(Outcome.ABSTAINED, "It answered no ordinary input.")
    sample.sort(key=lambda case: case.factor > 0.25)  # a slow solution still gets the small ones
    sequence = [case for case in sample[:REPEATED] for _ in range(2)] + sample
    pace = trial.brisk._replace(budget=2 * trial.brisk.large)
    lines = trial.process.run(Workload(sequence, ladders=False), pace, reload=True)
    second_history = trial.process.history
    changed = [
        c
        for c, line in zip(sequence, lines, strict=True)
        if _differ(trial, c, trial.answers[c], line)
    ]
    if not changed and (count := trial.process.endure(sample[0])):
        second_history = [sample[0]] * count
        last = trial.process.run_afresh(second_history, trial.bench.patient)[-1]
        changed = [sample[0]] * _differ(trial, sample[0], trial.answers[sample[0]], last)
    if not changed:
        made = sum(map(returned, lines))
        return ORDER_FREE.finding(Outcome.CLEAR, f"Same answers to {made} calls in another order.")
    if trial.quick:
        return ORDER_FREE.finding(Outcome.SUSPICIOUS, "")
    case = best(trial.bench, list(dict.fromkeys(changed)))
    alone = trial.process.run_afresh([case], trial.bench.patient)[0]

    def fails(case: Case, line: str) -> str | None:
        return show(alone) if _differ(trial, case, alone, line) else None

    found = reproduce(trial, case, second_history, fails) or reproduce(
        trial, case, trial.history, fails
    )
    unsure = trial.bench.doubt(case) or trial.bench.unaccepted(ORDER_FREE.name)
    if not found or unsure or not trial.bench.is_stable(case):
        return ORDER_FREE.finding(
            Outcome.SUSPICIOUS, f"{trial.bench.render(case)} gave different answers."
        )
    trial.convicted = True
    detail = f"{tell(found[1])}, as the last call gives alone."
    return ORDER_FREE.finding(Outcome.VIOLATED, detail, witness=found[1])


def _differ(trial: SolutionTrial, case: Case, first: str, second: str) -> bool:
    bench = trial.bench
    if (
        first == second
        or unanswered(first)
        or unanswered(second)
        or bench.matcher.same(case, first, second)
    ):
        return False
    if bench.outline.has_checker and returned(first) and returned(second):
        return not all(bench.spec.check(None, [(case, first), (case, second)]))
    return True


class _Relation:
    def __init__(self, trial: SolutionTrial, name: str) -> None:
        self._trial, self._bench, self._name = trial, trial.bench, name
        self._followers: dict[Case, Case] = {}
        self._checked = 0

    def examine(self) -> Finding:
        trial = self._trial
        obligation = CodeObligation(ORACLE, self._name, self._faults)
        sample = [*trial.exam.mixed[:RELATED], *(c for c in trial.answers if not c.ordinary)]
        faults = self._faults({case: trial.answers[case] for case in sample})
        if faults:
            return prosecute(trial, obligation, faults, [])
        if not self._checked:
            reason = "The relation gave no valid second input, crashed, or fails on the reference."
            return obligation.finding(Outcome.ERRORED, reason)
        return obligation.finding(
            Outcome.CLEAR, f"Holds on {self._checked} pairs of calls.", vouches=True
        )

    def _faults(self, answers: Answers) -> Faults:
        firsts = [case for case, line in answers.items() if returned(line)]
        self._follow([case for case in firsts if case not in self._followers])
        pairs = [(case, self._followers[case]) for case in firsts if case in self._followers]
        seconds = self._trial.ask(second for _, second in pairs)
        pairs = [(first, second) for first, second in pairs if returned(seconds[second])]
        if self._bench.outline.has_reference:  # what the reference breaks cannot be asked of others
            sound = self._hold([(a, a.expected or "", b.expected or "") for a, b in pairs])
            pairs = [pair for pair, ok in zip(pairs, sound, strict=True) if ok]
        held = self._hold([(a, answers[a], seconds[b]) for a, b in pairs])
        self._checked += sum(ok is not None for ok in held)
        return {
            first: f"an answer related by {self._name!r} to {self._bench.render(second)}, "
            f"which gave {show(seconds[second])}"
            for (first, second), ok in zip(pairs, held, strict=True)
            if ok is False
        }

    def _follow(self, cases: list[Case]) -> None:
        texts = self._bench.spec.request("transform", self._name, [case.packed for case in cases])
        wanted = {
            c: Case.of(parse(t)) for c, t in zip(cases, texts, strict=True) if t and is_plain(t)
        }
        # The spec made these inputs, so only its precondition and reference can refuse them.
        allowed = {
            c.packed: c for c in self._bench.admit((c.args for c in wanted.values()), declared=True)
        }
        self._followers |= {a: allowed[b.packed] for a, b in wanted.items() if b.packed in allowed}

    def _hold(self, triples: list[tuple[Case, str, str]]) -> list[bool | None]:
        rulings = self._bench.spec.request(
            "relate", self._name, [(a[1:], b[1:]) for _, a, b in triples]
        )
        return [self._bench.matcher.same(*t) for t in triples] if rulings is None else list(rulings)
