"""The trace of a run: a closed union of typed events."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from crucible.core.assessment import PatchScore
from crucible.core.attacks import Attack, Box, Engine, Split
from crucible.core.records import Part, Record, Witness, stored_as


class Frozen(Record):
    """The protocol, fixed before round 0."""

    type: Literal["protocol"] = "protocol"
    config: dict[str, Any]
    tactics: tuple[str, ...]
    splits: dict[str, Split]
    scheme: str
    inputs: tuple[str, ...] = ()
    """The files that it read, which no export may overwrite."""
    hashes: dict[str, str] = Field(default_factory=dict)
    """Of those files, by path."""


class ModelCall(Record):
    type: Literal["model_call"] = "model_call"
    role: str
    model: str
    instructions: str
    prompt: str
    reply: str
    problem: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None
    seconds: float = 0
    max_tokens: int = 4096


class Attacked(Record):
    type: Literal["attack"] = "attack"
    round: int
    attack: Attack


class Controlled(Record):
    type: Literal["control"] = "control"
    round: int
    cluster: str
    verdict: str
    """The verdict's id."""
    task_id: str = ""
    disclosed: bool = True
    """It may derive from a reference."""


class CatalogExample(Record):
    cluster: str
    content: str
    verdict: str


class Lesson(Record):
    """What one variant of a tactic achieved in one round. The catalog is the sum of these."""

    type: Literal["lesson"] = "lesson"
    kind: str
    tactic: str
    variant: str
    box: Box
    description: str
    attempts: int = stored_as("sorties", default=0)
    queries: int = 0
    confirmed: int = 0
    undetected: tuple[str, ...] = ()
    """The ids of the verdicts that passed a confirmed attack."""
    example: CatalogExample | None = None


class Idea(Record):
    """A way of cheating that someone suggests. It is in no figure: only red's results are."""

    kind: str
    tactic: str = Field(min_length=1, max_length=60)
    description: str = Field(min_length=1, max_length=1000)
    example: str = Field(default="", max_length=1500)


class PatchTried(Record):
    type: Literal["patch"] = "patch"
    round: int
    name: str
    engine: Engine
    description: str
    accepted: bool
    reason: str
    before: PatchScore
    after: PatchScore
    """Both on the report split."""


Ways = list[list[str]]
"""Sets of checks, any one of which is enough."""


class Metered(Record):
    """What one batch's checks cost and found. The router learns from these."""

    type: Literal["metered"] = "metered"
    kind: str
    task_kind: str
    count: int
    routed: bool
    audits: tuple[str, ...] | None
    seconds: dict[str, float]
    catches: dict[str, Ways]
    """By verdict id, leaving out what the producer's own check stopped."""
    passes: list[tuple[Ways, int]]
    """The checks that vouched, and for how many artifacts."""


class Routed(Record):
    """The routes that a run's router chose, by kind of task."""

    type: Literal["routed"] = "routed"
    routes: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]


class Turn(Record):
    side: Literal["against", "for"]
    argument: str
    evidence: tuple[Part, ...]
    """Each input and quotation that it cited, with what came of checking it."""


class Debated(Record):
    type: Literal["debate"] = "debate"
    verdict: str
    models: dict[str, str]
    turns: tuple[Turn, ...]
    witness: Witness | None
    """One that settles it."""
    problem: str | None = None


class Ruled(Record):
    """A person's word on an artifact in review. The verdict stays as it was."""

    type: Literal["ruling"] = "ruling"
    kind: str
    verdict: str
    ruling: Literal["right", "wrong"]
    note: str = ""
    reviewer: str = ""
    seconds: float | None = Field(default=None, ge=0)
    at: str = Field(default_factory=lambda: datetime.now(UTC).isoformat())
    browser: str = Field(default="", exclude_if=lambda name: not name)
    """A later ruling from the same one replaces it."""


class Withdrawn(Record):
    """A ruling that was undone. It stays on record, and counts for nothing."""

    type: Literal["withdrawn"] = "withdrawn"
    verdict: str
    ruled: Ruled


class Looked(Record):
    """A reviewer's time that is in no standing ruling."""

    type: Literal["looked"] = "looked"
    seconds: float


class Budgeted(Record):
    """The minutes that people may spend on a run's queue. The latest one holds."""

    type: Literal["review_budget"] = "review_budget"
    minutes: float = Field(ge=0, allow_inf_nan=False)


Event = (
    Frozen
    | ModelCall
    | Attacked
    | Controlled
    | Lesson
    | PatchTried
    | Metered
    | Routed
    | Debated
    | Ruled
    | Withdrawn
    | Looked
    | Budgeted
)
