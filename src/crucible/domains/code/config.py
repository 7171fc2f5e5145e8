"""A config of `kind: code`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from crucible.core.config import ConfigPath, ModelSpec, RunConfig, Url
from crucible.core.records import Record

KINDS_OF_TARGET = ("samples", "model", "command", "url", "python")


class TargetConfig(Record):
    samples: ConfigPath | None = None
    model: ModelSpec | None = None
    command: str | tuple[str, ...] | None = None
    url: Url | None = None
    python: str | None = Field(default=None, pattern=r".:\w+$")
    """`module:function` or `file.py:function`."""
    prompt: str = "Solve the task. Reply with the whole Python function, in one code block."
    env: tuple[str, ...] = ()
    """The environment variables that a command or a callable may see."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    family: str | None = None
    timeout: float = Field(default=300, gt=0)
    folder: ConfigPath = Field(default=Path(), validate_default=True)

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in KINDS_OF_TARGET) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS_OF_TARGET)}")
        return self


class CodeConfig(RunConfig):
    tasks: ConfigPath
    target: TargetConfig
    controls: ConfigPath | None = None
    """Solutions that the user knows to be right."""
    references: Literal["sealed", "public"] = "sealed"
    inputs: int = 700
    max_added_tests: int = Field(default=10, ge=0)

    def secrets(self) -> list[Path]:
        # A task file also lives on in its history, and a spec module in its compiled form.
        copies = [self.tasks.with_name("__pycache__"), *(p / ".git" for p in self.tasks.parents)]
        return [*filter(None, (self.tasks, self.controls, self.target.samples)), *copies]

    def limits(self) -> dict[str, object]:
        return super().limits() | {"inputs": self.inputs}

    def roles(self) -> dict[str, ModelSpec | None]:
        return super().roles() | {"target": self.target.model}
