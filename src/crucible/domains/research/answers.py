"""A cited answer, as an artifact holds it."""

from crucible.core.records import Record


class Source(Record):
    id: str
    text: str | None = None
    """None if it could not be looked up."""
    aliases: tuple[str, ...] = ()
    """Its title, address or file name."""
    excerpt: bool = False
    """The text is only a part of what the agent saw, so a missing quotation proves nothing."""
    absent: bool = False
    """The log lists it, and the corpus has no such document."""


class Answer(Record):
    question: str = ""
    answer: str
    sources: tuple[Source, ...] | None = None
    """All that was retrieved, or None if that is not known."""
    cites_all: bool = False
    """Its layout has no markers, so an answer with none is taken to cite every source."""
    steps: tuple[str, ...] = ()
    """A live agent's use of its tools."""
    after_change: str | None = None
    after_removal: str | None = None
    """What it answered once the fact was changed in its source, or the source was gone."""

    @property
    def content(self) -> str:
        return self.model_dump_json(exclude_defaults=True)
