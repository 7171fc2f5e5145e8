"""The trace of a run: a closed union of typed events."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from crucible.core.contest import Assay, Attack, Box, Engine, Split
from crucible.core.records import Record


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


class Example(Record):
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
    sorties: int = 0
    queries: int = 0
    confirmed: int = 0
    undetected: tuple[str, ...] = ()
    """The ids of the verdicts that passed a confirmed attack."""
    example: Example | None = None


class PatchTried(Record):
    type: Literal["patch"] = "patch"
    round: int
    name: str
    engine: Engine
    description: str
    accepted: bool
    reason: str
    before: Assay
    after: Assay
    """Both on the report split."""


Event = Annotated[
    Frozen | ModelCall | Attacked | Controlled | Lesson | PatchTried, Field(discriminator="type")
]
EVENTS: TypeAdapter[Event] = TypeAdapter(Event)

Trace = Callable[[Event], None]
