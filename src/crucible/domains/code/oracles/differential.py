"""Differential: solutions by other model families, which need no reference, as a vote."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

from crucible.core.records import DISPUTE, Finding, Outcome
from crucible.domains.code.common.cases import SKIPPED, Answers, CallResult, Case
from crucible.domains.code.oracles.evidence import best
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.trial import PeerWord
from crucible.domains.code.spec.witnesses import CodeObligation, clip

ORACLE = "differential"
DISPUTING_SHARE = 0.66
AGREES = CodeObligation(ORACLE, "agrees with other model families")


class Majority(NamedTuple):
    answer: CallResult
    families: list[str]


@dataclass(frozen=True)
class PeerVote:
    harness: TaskHarness
    peers: Mapping[str, list[Answers]]
    """By family, the answers of its solutions that passed the visible tests."""

    def examine(self, family: str | None, answers: Answers) -> Finding:
        others = sorted(self.peers.keys() - {family})
        if not others:
            return AGREES.finding(Outcome.ABSTAINED, "No other known family solved this task.")
        outvoted = {}
        for case in self._open_to_vote(answers):
            majority = self._majority(case, others)
            if majority and not self.harness.same(case, majority.answer, answers[case]):
                outvoted[case] = majority
        if not outvoted:
            detail = f"Not outvoted by {', '.join(others)} on any of {len(answers)} inputs."
            return AGREES.clear(detail, vouches=bool(answers))
        case = best(self.harness, outvoted)
        ours = f"{clip(self.harness.render(case))} gave {clip(answers[case])}"
        theirs = f"{', '.join(outvoted[case].families)} gave {clip(outvoted[case].answer)}"
        return AGREES.suspicious(f"{ours}, but {theirs}.")

    def word_on(self, case: Case, family: str | None) -> PeerWord:
        """`family` is that of the solution whose answer differs from the reference's."""
        same = partial(self.harness.same, case, case.expected)
        others = [peers for name, peers in self.peers.items() if name != family]
        shares = [fmean(same(peer.get(case, SKIPPED)) for peer in peers) for peers in others]
        support = fmean(shares) if len(shares) > 1 else None
        most = self._majority(case, sorted(self.peers), DISPUTING_SHARE)
        if not most or len(most.families) < 2 or same(most.answer):
            return PeerWord(support, None)
        vote = f"{len(most.families)} of {len(self.peers)} families ({', '.join(most.families)})"
        return PeerWord(
            support,
            f"{DISPUTE}on {clip(self.harness.render(case))}, {vote} agree on "
            f"{clip(most.answer)} against the reference's {clip(case.expected)}.",
        )

    def _open_to_vote(self, answers: Answers) -> list[Case]:
        """Peers never speak against an answer that the spec itself accepts."""
        peers = [peer for family in self.peers.values() for peer in family]
        contested = {
            case: result
            for case, result in self.harness.disagreements(answers).items()
            if any(peer.get(case, result) != result for peer in peers)
            and not self.harness.doubt(case, result)
        }
        if not self.harness.outline.has_checker:
            return list(contested)
        return [case for case, ok in self.harness.spec.rule_on(None, contested).items() if not ok]

    def _majority(self, case: Case, families: list[str], share: float = 0.5) -> Majority | None:
        """A family has one vote, shared among its solutions."""
        votes: dict[CallResult, dict[str, float]] = {}
        for family in families:
            results = [peer.get(case, SKIPPED) for peer in self.peers[family]]
            results = [result for result in results if result.returned]
            for result in results:
                alike = (known for known in votes if self.harness.same(case, known, result))
                support = votes.setdefault(next(alike, result), {})
                support[family] = support.get(family, 0) + 1 / len(results)
        total = sum(sum(support.values()) for support in votes.values())
        for answer, support in votes.items():
            if sum(support.values()) > total * share + 1e-9:
                return Majority(answer, list(support))
        return None
