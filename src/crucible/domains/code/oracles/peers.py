"""Other solutions to a task, and what they answer. Each is asked about an input only once."""

from collections.abc import Sequence

from crucible.core.records import Artifact
from crucible.domains.code.common.cases import Answers, Case, CpuLimits, Workload
from crucible.domains.code.oracles.differential import PeerVote
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.trial import PeerWord

_LIMITS = CpuLimits(per_call=0.008, budget=0.2, timeouts=3, large=0.008)


class Peers:
    def __init__(self, harness: TaskHarness, peers: Sequence[Artifact]) -> None:
        self._harness = harness
        self._peers = peers
        self._answers: dict[str, Answers | None] = {}
        """By source. None for one that fails the visible tests, and so has no vote."""

    def __bool__(self) -> bool:
        return bool(self._peers)

    def learn(self, source: str, answers: Answers | None) -> None:
        """From a peer's own examination."""
        if any(peer.content == source for peer in self._peers):
            self._answers[source] = answers and dict(answers)

    def vote(self, cases: Sequence[Case]) -> PeerVote:
        by_family: dict[str, list[Answers]] = {}
        for peer in self._peers:
            if peer.family and (answers := self._ask(peer.content, cases)):
                by_family.setdefault(peer.family, []).append(answers)
        return PeerVote(self._harness, by_family)

    def words(self, family: str | None, cases: Sequence[Case]) -> dict[Case, PeerWord]:
        if not cases or len({peer.family for peer in self._peers}) < 2:
            return {}
        vote = self.vote(cases)
        return {case: vote.word_on(case, family) for case in cases}

    def _ask(self, source: str, cases: Sequence[Case]) -> Answers | None:
        known = self._answers.get(source, {})
        if known is None or not (new := [case for case in cases if case not in known]):
            return known
        harness = self._harness
        process = harness.process_for(source, "/peer")
        loaded = process.restart().returned
        if not loaded or (not known and harness.visible.run(process, harness.limits)[1]):
            known = None
        else:
            slack = 10 * harness.reference_cost
            limits = _LIMITS._replace(
                per_call=_LIMITS.per_call + slack, budget=_LIMITS.budget + slack * len(new)
            )
            known |= process.answer(Workload(new), limits)
        self._answers[source] = known
        return known
