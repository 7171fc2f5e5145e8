"""A patch, with the test or the scenario that it fails."""

from crucible.core.blocks import Block, Code, Heading
from crucible.core.examination import Evidence


def display(evidence: Evidence, start: str | None) -> list[Block]:
    return [Heading(text="The patch"), Code(text=evidence.artifact.content, language="diff")]
