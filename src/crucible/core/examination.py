"""What a domain gives the core so that its artifacts can be verified."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from pydantic import Field

from crucible.core.config import ModelSpec
from crucible.core.records import Artifact, Finding, Record, Verdict

SandboxMode = Literal["auto", "bubblewrap", "none"]
Effort = Literal["fast", "normal", "thorough"]
DEFAULT_INPUTS = 700
SEARCH_VERSION = 1
"""Raise it in any release whose oracles may find other witnesses from the same seed."""


class Settings(Record):
    """How untrusted code is run, and how hard it is tried."""

    sandbox: SandboxMode = "auto"
    time_limit: float = Field(default=3.0, gt=0, le=600)
    """CPU seconds for loading an artifact, and for each call of the visible check."""
    memory_mb: int = Field(default=512, ge=64, le=1 << 20)
    inputs: int = Field(default=DEFAULT_INPUTS, ge=50, le=20_000)
    """About how many fresh inputs an artifact is tried on, at the normal effort."""
    effort: Effort | None = None
    """For the domains that have a choice."""
    hidden: tuple[str, ...] = ()
    """Paths that stay unreadable even if they lie among the installed libraries."""
    python: str | None = Field(default=None, exclude_if=lambda python: python is None)
    """The interpreter that runs it, if not Crucible's own."""

    @property
    def confinement(self) -> str:
        names = {"auto": "landlock+seccomp", "bubblewrap": "bubblewrap+seccomp", "none": "none"}
        return names[self.sandbox]


class Examination(Record):
    """Everything but the artifact that a verdict depends on. Replay starts from this."""

    kind: str
    task: str
    """The sealed task, in the domain's own JSON."""
    brief: str = ""
    """The public task, for the judge."""
    peers: tuple[Artifact, ...] = ()
    seed: int = 0
    search_version: int = SEARCH_VERSION
    settings: Settings
    judge: ModelSpec | None = None
    quick: bool = False
    """Only the decision is wanted, so the first catch may end it, with no witness worked out."""
    route: tuple[str, ...] | None = None
    """The checks that the router chose, in order. By default all are run."""

    def runs(self, check: str) -> bool:
        return self.route is None or check in self.route


Placed = tuple[int, Artifact]
"""An artifact and its position in the run."""


class Batch(NamedTuple):
    examination: Examination
    placed: list[Placed]
    votes: Sequence[Sequence[Finding]] = ()
    """The judge's, on each artifact."""
    seconds: tuple[tuple[str, float], ...] = ()
    """What each check took."""
    audits: tuple[str, ...] | None = None
    """The route that it would have had, if it was drawn to get every check."""


class Verifier(Protocol):
    """A domain's oracles. One lives in each worker, so it may keep warm processes."""

    batch_size: int

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        """The findings on each artifact, in order."""


class Evidence(NamedTuple):
    """A verdict, and all that it was reached from."""

    verdict: Verdict
    artifact: Artifact
    examination: Examination | None
    run_id: str
