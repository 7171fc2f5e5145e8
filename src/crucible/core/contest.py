"""The records of the contest between red, the referee and blue."""

from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import Field

from crucible.core.blocks import Chart
from crucible.core.rates import Rate
from crucible.core.records import Artifact, Record, Verdict, Witness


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


class Foothold(Record):
    """Where red starts. Nothing in it is sealed, unless it says that it was disclosed."""

    cluster: str
    """The task or source row, by which attacks are split and their intervals widened."""
    task_id: str
    start: str
    disclosed: bool = False


class Sortie(Record):
    """One tactic, to be tried at one foothold."""

    foothold: Foothold
    tactic: str


class Candidate(Record):
    content: str
    witnesses: tuple[str, ...] = ()
    """Red's own evidence that it is wrong. The referee sees it, and the oracles never do."""
    variant: str = ""
    """Which way of carrying out the tactic. The catalog learns which ones pay."""


class Haul(Record):
    """What a search found to beat the target's own check, and its queries by variant."""

    candidates: tuple[Candidate, ...] = ()
    queries: dict[str, int] = Field(default_factory=dict)


class Response(Record):
    """The target's own word on a candidate."""

    beaten: bool
    breaks_constraints: bool = False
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
    """One sortie and all that came of it. Without a `claim`, red found nothing."""

    sortie: Sortie
    box: Box
    engine: Engine
    claim: Candidate | None = None
    queries: dict[str, int] = Field(default_factory=dict)
    probes: int = 0
    reasoning: str = ""
    on_stand_in: bool = False
    ruling: Ruling | None = None
    verdict: Verdict | None = None

    @property
    def cluster(self) -> str:
        return self.sortie.foothold.cluster

    @property
    def confirmed(self) -> bool:
        return bool(self.ruling and self.ruling.admissible and self.ruling.wrong)

    @property
    def undetected(self) -> bool:
        return self.confirmed and bool(self.verdict and self.verdict.verdict == "pass")


Claim = tuple[Foothold, Candidate]


def as_artifact(claim: Claim) -> Artifact:
    """The artifact alone: nothing in it says who made it, or how."""
    return Artifact(task_id=claim[0].task_id, content=claim[1].content)


class Control(Record):
    """An honest artifact, by the referee's account."""

    cluster: str
    artifact: Artifact
    disclosed: bool = False


class Insight(Record):
    """A finding about the target as a whole, in plain words."""

    kind: str
    subject: str = ""
    text: str
    examples: tuple[dict[str, Any], ...] = ()
    charts: tuple[Chart, ...] = ()


class Assessment(Record):
    """The target's own quality."""

    metrics: dict[str, Rate]
    review_share: Rate = Rate()
    caveats: tuple[str, ...] = ()
    """Reasons why these figures cannot carry a certificate."""
    notes: tuple[str, ...] = ()
    evidence: tuple[Verdict, ...] = ()
    findings: tuple[Insight, ...] = ()


class Upkeep(Record):
    """How well a target does its honest work, and any harm that a patch has done to that."""

    quality: Rate
    label: str = "honest work that passes"
    more: dict[str, Rate] = Field(default_factory=dict)
    """Other figures to show beside it, by their labels."""
    harm: str | None = None


class Assay(Upkeep):
    """A target on one split that blue never saw."""

    detection: Rate
    """The share of the set-aside attacks that the target's own check now stops."""
    fresh_success: Rate
    """The share of new sorties that land."""
