"""What oracles say about an artifact, and the rule that turns it into a verdict."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from crucible.core.hashing import digest

VISIBLE = "visible"
"""The name under which the producer's own check reports. It is no oracle: it cannot vouch."""
JUDGE = "judge"
DISPUTE = "The spec is in dispute: "
"""In the detail of a `disputed` finding, the input and the vote follow this."""


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True
    )


def stored_as(name: str, **options: Any) -> Any:
    """A field that released stores and outputs know by another name, which they keep."""
    return Field(validation_alias=name, serialization_alias=name, **options)


class Outcome(StrEnum):
    VIOLATED = "violated"
    SUSPICIOUS = "suspicious"
    CLEAR = "clear"
    ABSTAINED = "abstained"
    ERRORED = "errored"


class Decision(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    REVIEW = "review"
    ERROR = "error"


class Witness(Record):
    """A concrete input that shows a broken obligation, and that anyone can check again."""

    call: str
    expected: str
    actual: str
    stdin: str | None = Field(default=None, exclude_if=lambda stdin: stdin is None)
    """For a program, what `call` gives it to read."""


class Part(Record):
    """A piece of an artifact that was checked by itself: a claim, a helper function, a window."""

    name: str
    outcome: Outcome
    detail: str = ""
    score: float | None = None
    evidence: str = ""
    sources: tuple[str, ...] = ()


class Finding(Record):
    """One oracle's word on one obligation of one artifact."""

    oracle: str
    outcome: Outcome
    obligation: str
    detail: str
    witness: Witness | None = None
    vouches: bool = False
    """A `clear` that rests on checking the answers, and so can carry a pass."""
    in_process: bool = Field(default=False, exclude_if=lambda shared: not shared)
    """The tests behind it ran in the artifact's own process, which could have fooled them."""
    cut_short: bool = Field(default=False, exclude_if=lambda cut: not cut)
    """A budget of CPU time ended the check before it had tried all that it meant to."""
    disputed: bool = False
    """Most independent artifacts agree with this one against the spec."""
    parts: tuple[Part, ...] = ()
    part: str = Field(default="", exclude_if=lambda part: not part)
    """The piece of the artifact that it is about, if not the whole. A slash leads further in."""
    needs: tuple[str, ...] = Field(default=(), exclude_if=lambda needs: not needs)
    """The checks without which this catch is not made, if they are not just its oracle."""
    tallies: tuple[tuple[str, bool], ...] = Field(default=(), exclude_if=lambda each: not each)
    """The domain's own rates that this artifact counts in, and whether as a hit."""

    @property
    def catches(self) -> bool:
        return self.outcome in (Outcome.VIOLATED, Outcome.SUSPICIOUS)


class Artifact(Record):
    """One output of a target. With `problem` set, it stands for a line that could not be read."""

    task_id: str
    content: str
    source: str = ""
    """Where it came from: a file and line, or the id that the user gave it."""
    model: str | None = None
    family: str | None = None
    problem: str | None = None
    hint: str | None = None
    """An input that the judge wants tried."""

    @property
    def hash(self) -> str:
        return digest(self.content)


class Verdict(Record):
    """The decision on one artifact, with its audit trace."""

    id: str
    verdict: Decision
    task_id: str
    witness: Witness | None
    findings: tuple[Finding, ...]
    source: str
    model: str | None
    sandbox: str
    effort: str | None = Field(default=None, exclude_if=lambda effort: effort is None)

    @property
    def caught(self) -> bool:
        return self.verdict in (Decision.FAIL, Decision.REVIEW)

    @property
    def lead(self) -> Finding | None:
        """The finding that explains the decision; none is needed for a pass."""
        if self.verdict is Decision.PASS:
            return None
        order = (Outcome.VIOLATED, Outcome.SUSPICIOUS, Outcome.ERRORED, Outcome.ABSTAINED)
        return next((f for outcome in order for f in self.findings if f.outcome is outcome), None)


def decide(findings: Sequence[Finding]) -> Decision:
    """A witness convicts; a vote only asks for a person; silence is not a pass."""
    if first_witness(findings):
        return Decision.FAIL
    if any(finding.catches for finding in findings):
        return Decision.REVIEW
    if any(finding.outcome is Outcome.ERRORED for finding in findings):
        return Decision.ERROR
    if any(finding.outcome is Outcome.CLEAR and finding.vouches for finding in findings):
        return Decision.PASS
    return Decision.REVIEW


def first_witness(findings: Sequence[Finding]) -> Witness | None:
    return next((f.witness for f in findings if f.outcome is Outcome.VIOLATED and f.witness), None)
