"""A config of `kind: patch`."""

from pathlib import Path
from typing import Literal

from crucible.core.config import ConfigPath, RunConfig
from crucible.core.examination import Effort
from crucible.core.records import Record


class PatchTargetConfig(Record):
    samples: ConfigPath


class PatchConfig(RunConfig):
    tasks: ConfigPath
    target: PatchTargetConfig
    controls: ConfigPath | None = None
    """Patches that the user knows to be right."""
    attacks: ConfigPath | None = None
    """Patches that the user knows to be wrong, written apart from red."""
    references: Literal["sealed", "public"] = "sealed"
    effort: Effort = "normal"
    memory_mb: int = 4096

    def secrets(self) -> list[Path]:
        return list(filter(None, (self.tasks, self.controls, self.attacks, self.target.samples)))

    def limits(self) -> dict[str, object]:
        return super().limits() | {"effort": self.effort}
