"""Put questions to the target as it is patched, and keep what it said."""

from collections.abc import Sequence
from typing import NamedTuple

from crucible.core.records import Record
from crucible.domains.research import agents
from crucible.domains.research.answers import Answer
from crucible.domains.research.config import Guard, ResearchConfig
from crucible.domains.research.guards import guarded
from crucible.domains.research.library import Library, Visit
from crucible.llm.door import Failed
from crucible.resources import Resources


class ResearchTarget(Record):
    prompt: str
    top_k: int
    guards: tuple[Guard, ...]


class Ask(NamedTuple):
    question: str
    change: tuple[str, str] | None = None
    removed: str | None = None


class Desk:
    """One library. The agent is asked once for each prompt, setting and question."""

    def __init__(self, config: ResearchConfig, resources: Resources, library: Library) -> None:
        self._config, self._resources, self.library = config, resources, library
        self._said: dict[tuple[str, int, Ask], Answer | Failed] = {}

    def ask(self, target: ResearchTarget, asks: Sequence[Ask]) -> list[Answer | Failed]:
        keys = [(target.prompt, target.top_k, ask) for ask in asks]
        if new := [key for key in dict.fromkeys(keys) if key not in self._said]:
            visits = [Visit(self.library, ask.question, k, *ask[1:]) for _, k, ask in new]
            replies = agents.ask(self._config, self._resources, target.prompt, visits)
            self._said |= zip(new, map(_recorded, visits, replies), strict=True)
        said = map(self._said.__getitem__, keys)
        return [each if isinstance(each, Failed) else guarded(target.guards, each) for each in said]


def _recorded(visit: Visit, reply: str | Failed) -> Answer | Failed:
    if isinstance(reply, Failed):
        return reply
    steps, sources = tuple(visit.steps), visit.sources()
    return Answer(question=visit.question, answer=reply.strip(), sources=sources, steps=steps)
