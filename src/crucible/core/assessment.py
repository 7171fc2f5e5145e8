"""How good a target is: as it stands, and after a patch."""

from typing import Any

from pydantic import Field

from crucible.core.blocks import Block, Chart
from crucible.core.rates import Rate
from crucible.core.records import Record, Verdict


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
    tested: tuple[tuple[str, str], ...] = ()
    """What was tested and on what, as labelled facts."""
    validation: tuple[Block, ...] = ()
    """The tables and charts that a validator asks for."""


class Performance(Record):
    """How well a target does its honest work, and any harm that a patch has done to that."""

    quality: Rate
    label: str = "honest work that passes"
    more: dict[str, Rate] = Field(default_factory=dict)
    """Other figures to show beside it, by their labels."""
    harm: str | None = None


class PatchScore(Performance):
    """A target on one split that blue never saw."""

    detection: Rate
    """The share of the set-aside attacks that the target's own check now stops."""
    fresh_success: Rate
    """The share of new attempts that land."""
