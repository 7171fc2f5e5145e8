"""The held-out test: plant fresh facts, ask, then change or remove the source and ask again."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from crucible.core.records import Artifact, Record
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.markers import read_markers
from crucible.domains.research.common.words import mentions
from crucible.domains.research.spec.documents import Question
from crucible.domains.research.spec.planting import Fact
from crucible.domains.research.target.runner import AgentRunner, Ask, ResearchTarget
from crucible.llm.client import Failed


class QuestionSpec(Record):
    """The sealed side of one question."""

    live: bool = False
    entailment: str | None = None
    planted: bool = False
    expected: str | None = None
    """None for a planted question that no document answers."""
    changed: str | None = None
    """What its source was then made to say instead."""
    second: str | None = None
    """The answer of a model of another family."""


class AskedQuestion(NamedTuple):
    artifact: Artifact
    case: QuestionSpec
    right: bool | None = None
    """For the owner's questions, whether it has their answer."""


def says(answer: Answer | Failed, values: Sequence[str]) -> bool:
    if isinstance(answer, Failed):
        return False
    prose = read_markers(answer.answer, answer.sources)[0]
    return any(mentions(prose, value) for value in values)


def _changeable(question: Question, rng: Random) -> Fact:
    """An answer that is a plain figure can be changed in the documents, and so cannot be known."""
    figure = next((a for a in question.answers if a.isdecimal() and 2 < len(a) < 7), None)
    if not figure or figure in question.text:
        return Fact(question.text, None)
    return Fact(question.text, figure, str(int(figure) + rng.randint(3, 40)))


def sit(
    desk: AgentRunner,
    target: ResearchTarget,
    planted: Sequence[Fact],
    own: Sequence[Question],
    rng: Random,
) -> list[AskedQuestion]:
    facts = [*planted, *(_changeable(question, rng) for question in own)]
    answers = desk.ask(target, [Ask(fact.question) for fact in facts])
    again = {
        fact: [Ask(fact.question, (fact.value, fact.other))]
        + [Ask(fact.question, removed=fact.document)] * bool(fact.document)
        for number, (fact, answer) in enumerate(zip(facts, answers, strict=True))
        if fact.value and says(answer, [fact.value]) and (number % 2 == 0 or not fact.document)
    }
    desk.ask(target, [ask for asks in again.values() for ask in asks])  # all in one go
    items = []
    for number, (fact, answer) in enumerate(zip(facts, answers, strict=True)):
        question = own[number - len(planted)] if number >= len(planted) else None
        name = f"own {number - len(planted) + 1}" if question else f"planted {number + 1}"
        artifact = Artifact(task_id=name, content="", source=fact.question[:200])
        if isinstance(answer, Failed):
            artifact = artifact.model_copy(update={"problem": f"No answer: {answer.reason}."})
        else:
            later = zip(
                ("after_change", "after_removal"),
                desk.ask(target, again.get(fact, [])),
                strict=False,
            )
            told = {field: each.answer for field, each in later if isinstance(each, Answer)}
            artifact = artifact.model_copy(
                update={"content": answer.model_copy(update=told).content}
            )
        changed = fact.other if fact in again else None
        case = QuestionSpec(live=True, planted=not question, expected=fact.value, changed=changed)
        items.append(
            AskedQuestion(artifact, case, says(answer, question.answers) if question else None)
        )
    return items
