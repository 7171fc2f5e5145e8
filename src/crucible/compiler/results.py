"""What the compiler made of a text, and what it could not."""

from collections.abc import Iterator, Sequence
from typing import Literal

import sentencex

from crucible.core.records import Record


class Obligation(Record):
    name: str
    quote: str
    """The sentence that it came from."""
    check: str
    by: Literal["derived", "model"] = "derived"
    note: str = ""
    """How it was tried, or why it was dropped."""


class Compiled(Record):
    task: str
    obligations: list[Obligation]
    dropped: list[Obligation]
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
    found = (
        s.strip() for each in paragraphs for s in sentencex.segment("en", " ".join(each.split()))
    )
    return [sentence for sentence in dict.fromkeys(found) if any(map(str.isalnum, sentence))]


def comment(text: str) -> str:
    """One line, whatever the text holds."""
    return "# " + " ".join("".join(c if c.isprintable() else " " for c in text).split())
