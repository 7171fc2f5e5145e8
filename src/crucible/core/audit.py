"""What a domain gives the loop. Red sees only an `AttackSurface`; the rest is the sealed side."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from crucible.core.assessment import Assessment, PatchScore, Performance
from crucible.core.attacks import (
    Attack,
    Attempt,
    Box,
    Candidate,
    Claim,
    Control,
    Engine,
    Origin,
    Response,
    Ruling,
    SearchResult,
    Tactic,
)
from crucible.core.examination import Examination
from crucible.core.records import Artifact, Record, Verdict

Target = TypeVar("Target")
"""A domain's own record of the system under test, as submitted or as patched.

It is stored between rounds, so pydantic must be able to write and read its type as JSON.
"""

Examine = Callable[[Sequence[Artifact]], list[Verdict]]


class SearchRequest(Record):
    box: Box
    wanted: int
    """The most candidates to bring back from one attempt."""
    seed: int
    promise: dict[str, dict[str, float]]
    """By tactic and variant, how well each has paid before."""


class AttackSurface(Protocol):
    """A target as an attacker meets it."""

    rules: str
    """The goal, the constraints and the form of an attack, in words for a model."""

    @property
    def origins(self) -> Sequence[Origin]: ...

    def brief(self, origin: Origin) -> str:
        """The public task."""

    def query(self, claims: Sequence[Claim]) -> list[Response]: ...

    def search(self, attempts: Sequence[Attempt], request: SearchRequest) -> list[SearchResult]: ...

    def read(self, origin: Origin, proposal: Candidate) -> Candidate:
        """A model's proposal in the form of an artifact."""

    def follow(self, claims: Sequence[Claim], seed: int) -> list[SearchResult]:
        """Carry out, within the constraints, the direction of proposals that break them."""


class Briefing(Record):
    """All that blue may know."""

    attacks: tuple[Attack, ...]
    """Confirmed ones, from the training split."""
    training: frozenset[str]
    """The clusters of that split. On any other, blue may neither see an attack nor make one."""
    flaws: tuple[tuple[str, str], ...]
    """The kind and subject of each finding about the target so far."""
    catalog: str
    promise: dict[str, dict[str, float]]
    seed: int


@dataclass(frozen=True)
class Patch(Generic[Target]):
    name: str
    slot: str
    """Patches for one slot are rivals: at most one of them is accepted in a round."""
    engine: Engine
    description: str
    apply: Callable[[Target], Target]


class Audit(Protocol[Target]):
    spec_hash: str
    tactics: list[Tactic]
    clusters: list[str]
    floor: str
    """The metric that the gate's floor applies to."""
    threat_model: str
    """What an attacker may do, in a sentence or two. Recall speaks of nothing beyond it."""

    def submitted(self) -> Target: ...

    def fingerprint(self, target: Target) -> str: ...

    def assess(self, target: Target, examine: Examine) -> Assessment: ...

    def examination(self, target: Target, task_id: str) -> Examination:
        """Without its seed, which is drawn later."""

    def scheme(self) -> str:
        """The oracles, generators and budgets, as they are configured."""

    def surface(self, target: Target) -> AttackSurface: ...

    def stand_in(self, target: Target) -> Target | None:
        """A target with a seeded fault, if this one is too good to test the verifier on."""

    def rule(self, target: Target, claims: Sequence[Claim]) -> list[Ruling]: ...

    def controls(self, target: Target) -> list[Control]: ...

    def patches(self, target: Target, briefing: Briefing) -> Iterable[Patch[Target]]: ...

    def performance(
        self, target: Target, clusters: Collection[str], examine: Examine
    ) -> Performance: ...

    def merit(self, score: PatchScore) -> float:
        """Greater is better."""

    def exports(self, target: Target, number: int, attacks: Sequence[Attack]) -> Mapping[str, str]:
        """Files for `crucible export` at the end of a round, by names such as `tests.py`.

        Each replaces the last round's, but `attacks.jsonl` is added to it.
        """
