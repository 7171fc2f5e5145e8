"""Put questions to the target as it is patched, and keep what it said."""

from collections.abc import Sequence
from typing import NamedTuple

from crucible.core.hashing import digest
from crucible.core.records import Record
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.config import Guard, ResearchConfig
from crucible.domains.research.target import agents
from crucible.domains.research.target.guards import guarded
from crucible.domains.research.target.tools import AgentTools, DocumentIndex
from crucible.domains.resources import Resources
from crucible.llm.client import Failed


class ResearchTarget(Record):
    prompt: str
    top_k: int
    guards: tuple[Guard, ...]


class Ask(NamedTuple):
    question: str
    change: tuple[str, str] | None = None
    removed: str | None = None


class AgentRunner:
    """One library. The agent is asked once for each prompt, setting and question."""

    def __init__(
        self, config: ResearchConfig, resources: Resources, library: DocumentIndex
    ) -> None:
        self._config, self._resources, self.library = config, resources, library
        self._name = resources.steps.next_key()
        self._said: dict[str, Answer | Failed] = {}

    def ask(self, target: ResearchTarget, asks: Sequence[Ask]) -> list[Answer | Failed]:
        steps, said = self._resources.steps, self._said
        keys = [f"{self._name} {digest(repr((target.prompt, target.top_k, ask)))}" for ask in asks]
        said |= {
            k: steps.result(k, Answer | Failed) for k in keys if k not in said and steps.is_done(k)
        }
        if new := {key: ask for key, ask in zip(keys, asks, strict=True) if key not in said}:
            visits = [
                AgentTools(self.library, a.question, target.top_k, *a[1:]) for a in new.values()
            ]
            order = list(new)
            for index, reply in agents.ask(self._config, self._resources, target.prompt, visits):
                said[key := order[index]] = _recorded(visits[index], reply)
                if not self._config.target.agent:  # ours cost less to ask again
                    steps.keep(key, Answer | Failed, said[key])
        replies = map(said.__getitem__, keys)
        return [
            each if isinstance(each, Failed) else guarded(target.guards, each) for each in replies
        ]


def _recorded(visit: AgentTools, reply: str | Failed) -> Answer | Failed:
    if isinstance(reply, Failed):
        return reply
    steps, sources = tuple(visit.steps), visit.sources()
    return Answer(question=visit.question, answer=reply.strip(), sources=sources, steps=steps)
