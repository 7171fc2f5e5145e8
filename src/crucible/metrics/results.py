"""What `crucible run` reports, and stores."""

from enum import StrEnum

from pydantic import Field

from crucible.core.assessment import Insight
from crucible.core.blocks import Block
from crucible.core.events import PatchTried
from crucible.core.rates import Rate
from crucible.core.records import Record, Verdict


class RunDecision(StrEnum):
    CERTIFIED = "certified"
    REFUSED = "refused"
    HALTED = "halted"


class Conclusion(Record):
    """The gate's two answers in words. A decision alone would hide the first behind the second."""

    target: str
    verifier: str
    remedies: tuple[str, ...] = ()
    """What would raise the trust in the verifier."""
    threat_model: str = ""


class Round(Record):
    round: int
    conclusion: Conclusion | None = None
    """Runs of the first release have none."""
    decision: RunDecision
    reasons: list[str]
    limits_met: bool
    target_hash: str
    metrics: dict[str, Rate]
    tactics: dict[str, dict[str, Rate]]
    worst_tactic: str | None
    oracles: dict[str, dict[str, Rate]]
    grid: dict[str, dict[str, Rate]] = Field(default_factory=dict)
    """White-box recall, by tactic and oracle."""
    engines: dict[str, int]
    """Confirmed attacks by the engine that made them."""
    patches: list[PatchTried]
    """Those that were tried on the way to this round."""
    notes: list[str]
    findings: list[Insight] = Field(default_factory=list)
    tested: list[tuple[str, str]] = Field(default_factory=list, exclude_if=lambda each: not each)
    validation: list[Block] = Field(default_factory=list, exclude_if=lambda each: not each)
    """Round 0 alone has these two."""
    evidence: list[Verdict]
    """A few of the target's own outputs that were found wrong."""


class RunResult(Record):
    run: str
    kind: str
    conclusion: Conclusion | None = None
    decision: RunDecision
    """Round 0's: the target as submitted."""
    reasons: list[str]
    rounds: list[Round]
    trend: str
    status: str
    problems: list[str]
    """Why the run stopped early, and which model calls failed."""
    roles: dict[str, str]
    spending: dict[str, float | None]
    spec_hash: str
    protocol_hash: str
    seed: int | None
    seed_fixed: bool
    sandbox: str
    simulated: bool = False

    @property
    def headline(self) -> Conclusion | None:
        """Its conclusion, or as much of one as an earlier release stored."""
        if self.conclusion or not self.rounds:
            return self.conclusion
        return Conclusion(
            target=f"The target {'meets' if self.rounds[0].limits_met else 'misses'} its limits.",
            verifier="The self-test is an earlier release's, which overstates recall: run it anew.",
        )
