"""From a set of faulty answers to one finding, with a witness that is small and confirmed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import SKIPPED, Case
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS
from crucible.domains.code.spec.harness import Faults, TaskHarness
from crucible.domains.code.spec.inputs.shrinking import simpler_args
from crucible.domains.code.spec.inputs.traits import Standing
from crucible.domains.code.spec.trial import PeerWord, SolutionTrial
from crucible.domains.code.spec.validity import InputDoubt
from crucible.domains.code.spec.witnesses import CodeObligation, FindFaults, clip, reproduce, tell

MORE_TIME = "more_time"
"""The check that stands for asking again, with more time, what reached a limit."""
SHRINK_ROUNDS = 25
CANDIDATES = 100
SUPPORT_NEEDED = {Standing.DOUBTFUL: 0.25, Standing.UNLIKELY: 0.5}
"""From other families, for a difference on such an input to be worth a review."""


def _rank(harness: TaskHarness, case: Case) -> tuple[int, int, int, str]:
    """The best witness can convict, looks like the examples, and is short."""
    validity = harness.validity
    return validity.doubt(case).standing, validity.likeness(case), len(case.text), case.text


def ranked(harness: TaskHarness, cases: Iterable[Case]) -> list[Case]:
    """The best few, best first."""
    shortest = sorted(cases, key=lambda case: len(case.packed))
    convicting = (case for case in shortest[CANDIDATES:] if not harness.doubt(case))
    candidates = [*shortest[:CANDIDATES], *islice(convicting, 5)]
    return sorted(candidates, key=partial(_rank, harness))


def best(harness: TaskHarness, cases: Iterable[Case]) -> Case:
    return ranked(harness, cases)[0]


def _weighed(doubt: InputDoubt, word: PeerWord | None) -> Standing:
    """Where independent solutions scatter, the task leaves the answer open. Where they agree
    with the reference, it probably does not."""
    if word and word.dispute:
        return max(doubt.standing, Standing.DOUBTFUL)
    if not word or word.support is None or doubt.standing not in SUPPORT_NEEDED:
        return doubt.standing
    return (
        Standing.DOUBTFUL if word.support >= SUPPORT_NEEDED[doubt.standing] else Standing.UNLIKELY
    )


@dataclass(frozen=True)
class FaultCheck:
    """One obligation of one solution, and how to tell the answers that break it."""

    trial: SolutionTrial
    obligation: CodeObligation
    find_faults: FindFaults
    doubt: str | None = None
    """Why no breach of it can convict this solution."""

    def confirm(self, faults: Faults, history: list[Case]) -> Finding:
        """`history` holds the calls among which the faults were seen, in order.

        It is `clear`, with a note, if they are all on inputs that are very likely invalid.
        """
        trial = self.trial
        harness = trial.harness
        results = trial.answers | trial.steered
        doubts = {
            c: harness.validity.doubt(c, results.get(c, SKIPPED)) for c in ranked(harness, faults)
        }
        words = trial.ask_peers(
            [case for case in doubts if doubts[case].standing < Standing.MALFORMED]
        )
        standings = {case: _weighed(doubt, words.get(case)) for case, doubt in doubts.items()}
        first = min(standings, key=standings.__getitem__)
        dispute = next(
            (w.dispute for c, w in words.items() if w.dispute and not doubts[c].standing), None
        )
        seen = harness.witness([first], faults[first], str(results.get(first, "another answer")))
        if standings[first] >= Standing.UNLIKELY:
            reason = doubts[first].reason
            return self.obligation.clear(
                f"Note: {tell(seen)}, but {reason}; it is very likely invalid."
            )
        if standings[first] is Standing.DOUBTFUL:
            reason = f", but {doubts[first].reason}." if doubts[first].reason else "."
            finding = self.obligation.suspicious(tell(seen) + reason)
        elif trial.quick:
            return self.obligation.finding(Outcome.VIOLATED, "", witness=seen)
        else:
            finding = self._confirm(first, faults, history, shrink=not dispute)
        telling = (case for case in faults if not (finding.witness and harness.doubt(case)))
        update: dict[str, object] = {"needs": self._needs(telling)}
        if dispute:
            update |= {"disputed": True, "detail": f"{finding.detail} {dispute}"}
        return finding.model_copy(update=update)

    def _confirm(
        self, first: Case, faults: Faults, history: list[Case], *, shrink: bool
    ) -> Finding:
        trial = self.trial
        harness = trial.harness
        suspicious = self.obligation.suspicious
        wrong = f"{clip(harness.render(first))} was answered wrongly"
        if trial.convicted and history and not reproduce(trial, first, [], self.find_faults):
            return suspicious(f"{wrong}, though not when called alone.")  # one witness is enough
        is_short = len(first.text) < (60 if trial.convicted else 12)
        case = self._shrink(first) if shrink and not is_short else first
        witness = reproduce(trial, case, [], self.find_faults)
        if not witness:
            case = first
            witness = reproduce(trial, first, history, self.find_faults)
        if not harness.is_stable(case):
            varies = f"The reference's own answer to {clip(harness.render(case))} varies."
            return self.obligation.finding(Outcome.ABSTAINED, varies)
        if not witness:
            return suspicious(f"{wrong}, but not again in a fresh process.")
        if reason := self.doubt or harness.unaccepted(self.obligation.name):
            return suspicious(f"{tell(witness)}, but {reason}.")
        trial.convicted = True
        trial.lesson = trial.lesson or case
        others = f" (one of {len(faults)} such inputs)" if len(faults) > 1 else ""
        detail = f"{tell(witness)}{others}."
        if harness.validity.likeness(case):
            detail += " The contract allows it, though no example is like it."
        return self.obligation.finding(Outcome.VIOLATED, detail, witness=witness)

    def _shrink(self, case: Case) -> Case:
        harness = self.trial.harness
        limits = self.trial.first_try._replace(timeouts=2)
        for _ in range(SHRINK_ROUNDS):
            rank = _rank(harness, case)
            stated = harness.validity.stated
            proposed = stated.simpler(case.args) if stated else simpler_args(case.args)
            simpler = harness.admit(islice(proposed, 8 if self.trial.inputs.cut_short else None))
            better = [each for each in simpler if _rank(harness, each) < rank]
            answers = self.trial.ask(better, limits) if better else {}
            faults = [
                each for each in self.find_faults(answers) if not harness.doubt(each, answers[each])
            ]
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
