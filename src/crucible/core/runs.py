"""The record of one run."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from crucible.core.errors import InputError
from crucible.core.records import Record


class Run(Record):
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    started: str = Field(default_factory=lambda: datetime.now(UTC).isoformat())
    command: Literal["verify", "run", "grade"]
    kind: str
    status: Literal["unfinished", "interrupted", "stopped", "finished"] = "unfinished"
    step: str = ""
    """What it was last doing."""
    spec_hash: str
    sandbox: str
    seed: int | None = None
    """Drawn only once the artifacts' hashes are stored."""
    seed_fixed: bool = False
    notes: tuple[str, ...] = ()
    """How it checked, where there was a choice."""
    started_from: dict[str, Any] = Field(default_factory=dict)
    """The config's path and the flags that overrode it, so that they need not be given again."""
    options: dict[str, Any] = Field(default_factory=dict)
    """What it was started with, and a resumed run must keep."""
    steps_version: int = 0
    """Of the steps that a `run` keeps. Those of another version cannot be played again."""
    result: dict[str, Any] = Field(default_factory=dict)
    """What `--json` printed."""

    def require_same(self, again: "Run") -> None:
        """Refuse to resume with anything that would make it another run."""
        if (self.command, self.kind) != (again.command, again.kind):
            raise InputError(f"Run {self.id} is a `{self.command} {self.kind}`: resume it as one.")
        changes = {
            "the spec or data (by its hash)": self.spec_hash != again.spec_hash,
            "--sandbox": self.sandbox != again.sandbox,
            "--seed": again.seed_fixed and (self.seed, self.seed_fixed) != (again.seed, True),
            **{
                name: self.options.get(name) != again.options.get(name)
                for name in self.options | again.options
            },
        }
        if changed := [name for name, differs in changes.items() if differs]:
            raise self.changed(", ".join(changed))

    def changed(self, what: str) -> InputError:
        return InputError(
            f"Run {self.id} cannot resume, since this changed: {what}. Put it back, or start anew."
        )
