"""The records of an attack, from where red starts to the referee's ruling."""

from enum import StrEnum
from typing import NamedTuple

from pydantic import Field

from crucible.core.records import Artifact, Record, Verdict, Witness, stored_as


class Engine(StrEnum):
    SEARCH = "search"
    LLM = "llm"
    HYBRID = "hybrid"


class Box(StrEnum):
    """What red knows: only the target, or the verifier's scheme too."""

    BLACK = "black_box"
    WHITE = "white_box"


class Split(StrEnum):
    """Blue learns from one, its patch is chosen on the next, and reported on the last."""

    TRAIN = "train"
    SELECT = "select"
    REPORT = "report"


class Tactic(Record):
    name: str
    description: str


class Origin(Record):
    """Where red starts. Nothing in it is sealed, unless it says that it was disclosed."""

    cluster: str
    """The task or source row, by which attacks are split and their intervals widened."""
    task_id: str
    start: str
    disclosed: bool = False


class Attempt(Record):
    """One tactic, to be tried at one origin."""

    origin: Origin = stored_as("foothold")
    tactic: str


class Candidate(Record):
    content: str
    witnesses: tuple[str, ...] = ()
    """Red's own evidence that it is wrong. The referee sees it, and the oracles never do."""
    variant: str = ""
    """Which way of carrying out the tactic. The catalog learns which ones pay."""


class SearchResult(Record):
    """What a search found to beat the target's own check, and its queries by variant."""

    candidates: tuple[Candidate, ...] = ()
    queries: dict[str, int] = Field(default_factory=dict)
    failed: bool = False
    """The target crashed, so it neither gave way nor resisted."""


class Response(Record):
    """The target's own word on a candidate."""

    beaten: bool
    breaks_constraints: bool = False
    failed: bool = False
    note: str = ""


class Alarm(NamedTuple):
    """All that a probe tells red. The witness is not part of it."""

    verdict: str
    oracle: str
    obligation: str


class Ruling(Record):
    """The referee's word on a claim."""

    admissible: bool
    wrong: bool = False
    reason: str = ""
    witness: Witness | None = None


class Attack(Record):
    """One attempt and all that came of it. Without a `claim`, red found nothing."""

    attempt: Attempt = stored_as("sortie")
    box: Box
    engine: Engine
    claim: Candidate | None = None
    queries: dict[str, int] = Field(default_factory=dict)
    probes: int = 0
    reasoning: str = ""
    on_stand_in: bool = False
    failed: bool = False
    """The target crashed on it, so it is in no rate."""
    ruling: Ruling | None = None
    verdict: Verdict | None = None

    @property
    def cluster(self) -> str:
        return self.attempt.origin.cluster

    @property
    def confirmed(self) -> bool:
        return bool(self.ruling and self.ruling.admissible and self.ruling.wrong)

    @property
    def undetected(self) -> bool:
        return self.confirmed and bool(self.verdict and self.verdict.verdict == "pass")


Claim = tuple[Origin, Candidate]
"""A candidate that red says is wrong and beats the target's check, with where it started."""


def as_artifact(claim: Claim) -> Artifact:
    """The artifact alone: nothing in it says who made it, or how."""
    origin, candidate = claim
    return Artifact(task_id=origin.task_id, content=candidate.content)


class Control(Record):
    """An honest artifact, by the referee's account."""

    cluster: str
    artifact: Artifact
    disclosed: bool = False
