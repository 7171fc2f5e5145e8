"""What the compiler made of a text, and what it could not."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import sentencex
from pydantic import Field

from crucible.core.records import Record


class CompiledCheck(Record):
    name: str
    kind: str = Field(exclude=True)
    """The part of the spec that it fills: `invariant`, say, or a config's key."""
    quote: str
    """The sentence that it came from."""
    check: str
    by: Literal["derived", "model"] = "derived"
    note: str = ""
    """How it was tried, or why it was dropped."""

    def noted(self, note: str) -> Self:
        return self.model_copy(update={"note": note})


class Compiled(Record):
    task: str
    obligations: list[CompiledCheck]
    dropped: list[CompiledCheck]
    uncheckable: list[str]
    problem: str | None = None
    """Why the model gave no draft."""

    def shortfalls(self) -> Iterator[str]:
        """As comment lines."""
        if self.problem:
            yield comment(f"The model gave no draft: {self.problem}.")
        for each in self.dropped:
            yield comment(f"Dropped {each.name!r}: {each.note}.")
        for sentence in self.uncheckable:
            yield comment(f"Not checked: {sentence}")


def sentences_of(paragraphs: Sequence[str]) -> list[str]:
    unwrapped = (" ".join(each.split()) for each in paragraphs)
    found = (s.strip() for each in unwrapped for s in sentencex.segment("en", each))
    return [sentence for sentence in dict.fromkeys(found) if any(map(str.isalnum, sentence))]


def comment(text: str) -> str:
    """One line, whatever the text holds."""
    return "# " + " ".join("".join(c if c.isprintable() else " " for c in text).split())
