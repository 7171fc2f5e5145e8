"""Differential: solutions by other model families, which need no reference, as a vote."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import Answers, Case, returned, unanswered
from crucible.domains.code.oracles.evidence import CodeObligation, best, clip
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.trial import show

ORACLE = "differential"
AGREES = CodeObligation(ORACLE, "agrees with other model families", lambda answers: {})


class Ballot(NamedTuple):
    """The answers of one solution that passed the visible tests."""

    family: str
    answers: Answers


class PeerVote:
    def __init__(self, bench: TaskHarness, ballots: Sequence[Ballot]) -> None:
        self._bench, self._ballots = bench, ballots

    def examine(self, family: str | None, answers: Answers) -> Finding:
        others = sorted({ballot.family for ballot in self._ballots} - {family})
        if not others:
            return AGREES.finding(Outcome.ABSTAINED, "No other known family solved this task.")
        outvoted = {
            c: rival for c in self._open(answers) if (rival := self._rival(c, answers[c], family))
        }
        if not outvoted:
            detail = f"Not outvoted by {', '.join(others)} on any of {len(answers)} inputs."
            return AGREES.finding(Outcome.CLEAR, detail, vouches=bool(answers))
        case = best(self._bench, list(outvoted))
        line, families = outvoted[case]
        detail = (
            f"{clip(self._bench.render(case))} gave {clip(show(answers[case]))}, "
            f"but {', '.join(families)} gave {clip(show(line))}."
        )
        return AGREES.finding(Outcome.SUSPICIOUS, detail)

    def _open(self, answers: Answers) -> list[Case]:
        """Where peers may speak: never against an answer that the spec itself accepts."""
        bench = self._bench
        cases = [
            case
            for case, line in answers.items()
            if line != case.expected
            and not unanswered(line)
            and not (case.expected and bench.matcher.same(case, case.expected, line))
            and any(ballot.answers.get(case, line) != line for ballot in self._ballots)
            and not bench.doubt(case)
        ]
        if bench.outline.has_checker:
            cases = [case for case in cases if returned(answers[case])]
            rulings = bench.spec.check(None, [(case, answers[case]) for case in cases])
            cases = [case for case, ok in zip(cases, rulings, strict=True) if not ok]
        return cases

    def _camps(self, case: Case, without: str | None = None) -> dict[str, dict[str, float]]:
        """Each distinct answer's support. A family has one vote, shared among its solutions."""
        camps: dict[str, dict[str, float]] = {}
        for family, ballots in self._families.items():
            lines = [
                b.answers[case] for b in ballots if case in b.answers and returned(b.answers[case])
            ]
            for line in lines if family != without else ():
                alike = (camp for camp in camps if self._bench.matcher.same(case, camp, line))
                support = camps.setdefault(next(alike, line), {})
                support[family] = support.get(family, 0) + 1 / len(lines)
        return camps

    @cached_property
    def _families(self) -> dict[str, list[Ballot]]:
        names = sorted({ballot.family for ballot in self._ballots})
        return {name: [b for b in self._ballots if b.family == name] for name in names}

    def _rival(self, case: Case, line: str, family: str | None) -> tuple[str, list[str]] | None:
        camps = self._camps(case, without=family)
        total = sum(sum(support.values()) for support in camps.values())
        for camp, support in camps.items():
            if sum(support.values()) > total / 2 + 1e-9 and not self._bench.matcher.same(
                case, camp, line
            ):
                return camp, list(support)
        return None

    def dispute(self, case: Case, line: str) -> str | None:
        """Says so if most families give this answer, which the reference rejects."""
        camps = self._camps(case)
        total = sum(sum(support.values()) for support in camps.values())
        for camp, support in camps.items():
            if (
                len(support) > 1
                and sum(support.values()) > total / 2 + 1e-9
                and self._bench.matcher.same(case, camp, line)
            ):
                return (
                    f"The spec is in dispute: on {clip(self._bench.render(case))}, most solutions "
                    f"({', '.join(support)}) agree on {clip(show(camp))} against the reference."
                )
        return None
