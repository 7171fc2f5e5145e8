"""The record of one run."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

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
    result: dict[str, Any] = Field(default_factory=dict)
    """What `--json` printed."""
