"""A config of `kind: tabular`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from crucible.core.config import ConfigPath, Share, Url
from crucible.core.records import Record
from crucible.domains.detectors.config import DetectorConfig, DetectorRunConfig, Family

Value = bool | int | float | str
Direction = Literal["up", "down"]
SIGNS = {"up": 1, "down": -1, None: 0}
FamilyName = Literal["lightgbm", "random_forest", Family]


class TabularTargetConfig(DetectorConfig):
    kinds = ("model", "python", "url", "family")

    url: Url | None = None
    family: FamilyName | None = None
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        if self.threshold is None and self.false_positive_rate is None:
            raise ValueError("give either a threshold or a false_positive_rate")
        return self


class TabularDataConfig(Record):
    path: ConfigPath | None = None
    train: ConfigPath | None = None
    holdout: ConfigPath | None = None
    validation: ConfigPath | None = None
    label: str
    positive: Value = 1
    ignore: tuple[str, ...] = ()
    scores: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """A column of the owner's own scores, which Crucible's must equal. It is no feature."""
    time: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """For results by period. By default, the first column of dates."""
    segments: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)

    @model_validator(mode="after")
    def _has_rows_to_hold_out(self) -> Self:
        if bool(self.path) == bool(self.holdout) or (self.path and self.train):
            raise ValueError("give either `path`, or `holdout` and perhaps `train`")
        return self

    def files(self) -> dict[str, Path]:
        return {name: path for name, path in self if isinstance(path, Path)}


class Edit(Record):
    direction: Direction | None = None
    min: float | None = None
    max: float | None = None
    integer: bool | None = None
    values: tuple[Value, ...] | None = Field(default=None, min_length=1)


class Attacker(Record):
    max_edits: int = Field(default=3, ge=1, le=20)
    edits: dict[str, Annotated[Edit, BeforeValidator(lambda e: e or {})]] = Field(min_length=1)
    frozen: tuple[str, ...] = ()
    """Every column without an edit is frozen anyway."""
    derived: dict[str, str] = Field(default_factory=dict)
    rules: tuple[str, ...] = ()


class TabularBlueConfig(Record):
    drop_columns: bool = True
    max_recall_loss: Share = 0.04


class TabularConfig(DetectorRunConfig):
    target: TabularTargetConfig
    data: TabularDataConfig
    attacker: Attacker | None = None
    """Without one the model is validated, and its robustness is unmeasured."""
    controls: ConfigPath | None = None
    """A table of honest rows, on which the oracles' false alarms are counted."""
    second_family: FamilyName | None = None
    blue: TabularBlueConfig = TabularBlueConfig()
    monotone: dict[str, Direction] = Field(default_factory=dict)
    """The way in which a column can only add risk."""
    attacked_rows: int = Field(default=2000, ge=10)

    @model_validator(mode="before")
    @classmethod
    def _hardens_only_against_an_attacker(cls, fields: Any) -> Any:
        return (
            fields | {"rounds": 0}
            if isinstance(fields, dict) and not fields.get("attacker")
            else fields
        )

    def secrets(self) -> list[Path]:
        paths = (*self.data.files().values(), self.target.model, self.controls)
        return [path for path in paths if path]
