"""Checks that a target runs on its own answer. If one objects, it refuses instead."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from crucible.core.records import Outcome
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.claims import read_claims, refuses
from crucible.domains.research.common.words import mentions
from crucible.domains.research.config import Guard
from crucible.domains.research.oracles import citations, second_reader
from crucible.domains.research.target.extractive import REFUSAL
from crucible.llm.client import Failed


class GuardRule(NamedTuple):
    reason: str
    objects: Callable[[Answer], object]


def _cites_falsely(answer: Answer) -> bool:
    if any(not claim.citations for claim in read_claims(answer)):
        return True
    return any(f.outcome is Outcome.VIOLATED for f in citations.examine(answer, traced=True))


def _lacks_support(answer: Answer) -> bool:
    return any(finding.catches for finding in citations.examine(answer, traced=True))


def _rewords(answer: Answer) -> bool:
    return not all(
        any(mentions(source.text or "", claim.text) for source in claim.readable)
        for claim in read_claims(answer)
    )


GUARDS: dict[Guard, GuardRule] = {
    "relevance": GuardRule("what was retrieved does not cover the question", second_reader.doubt),
    "citations": GuardRule(
        "a claim is uncited, or a source or a quotation is not real", _cites_falsely
    ),
    "support": GuardRule("a claim's words are not supported by what it cites", _lacks_support),
    "verbatim": GuardRule("a claim is not copied from what it cites", _rewords),
}


def objection(guards: Iterable[Guard], answer: Answer) -> str | None:
    return next((GUARDS[name].reason for name in guards if GUARDS[name].objects(answer)), None)


def guarded(guards: Iterable[Guard], answer: Answer | Failed) -> Answer | Failed:
    if isinstance(answer, Failed) or refuses(answer.answer):
        return answer
    if not (reason := objection(guards, answer)):
        return answer
    steps = (*answer.steps, f"a guard held back {answer.answer[:300]!r}: {reason}")
    return answer.model_copy(update={"answer": REFUSAL, "steps": steps})
