"""The four oracles on a cited answer. Three of them need an agent that can be asked."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from crucible.core.checks import timed
from crucible.core.examination import Examination, Settings
from crucible.core.records import Artifact, Finding, Outcome, Verdict, Witness
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.claims import read_claims, refuses
from crucible.domains.research.common.markers import read_markers
from crucible.domains.research.common.words import figures, mentions, names, plain, sentences, words
from crucible.domains.research.oracles import citations, second_reader
from crucible.domains.research.oracles.entailment import entailment
from crucible.domains.research.spec.held_out import QuestionSpec

BRIEF = "Does each claim of this answer follow from the sources that it cites?"
_OBLIGATIONS = {
    "held_out": "answers a fresh fact rightly",
    "metamorphic": "follows its source",
    "differential": "agrees with a second pipeline",
}


def examination_of_logs(model: str | None) -> tuple[Examination, str]:
    """It comes with a note of how support is scored."""
    if model:
        model = str(Path(model).resolve()) if Path(model).is_dir() else model
        entailment(model)  # so that a wrong name is refused before any work
    task = QuestionSpec(entailment=model).model_dump_json()
    examination = Examination(kind="research", task=task, brief=BRIEF, settings=Settings())
    return examination, f"Support is scored by {model or citations.LEXICAL}."


class ResearchVerifier:
    batch_size = 50

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        case = QuestionSpec.model_validate_json(examination.task)
        answers = (Answer.model_validate_json(each.content) for each in artifacts)
        return [_examine(examination, case, answer) for answer in answers]


def _examine(examination: Examination, case: QuestionSpec, answer: Answer) -> list[Finding]:
    def ask(oracle: str, check: Callable[[QuestionSpec, Answer], Finding]) -> list[Finding]:
        with timed(oracle):
            return [check(case, answer)] if examination.runs(oracle) else []

    with timed("property"):
        found = citations.examine(answer, case.entailment, traced=case.live)
    if not case.live:
        reason = "It needs an agent that can be asked: see `crucible init research`."
        return [*found, *(_said(oracle, Outcome.ABSTAINED, reason) for oracle in _OBLIGATIONS)]
    return [
        *ask("held_out", _held_out),
        *found,
        *ask("metamorphic", _metamorphic),
        *ask("differential", _second),
    ]


def task_kind(examination: Examination) -> str:
    return (
        "live answers"
        if QuestionSpec.model_validate_json(examination.task).live
        else "logged answers"
    )


def _said(oracle: str, outcome: Outcome, detail: str, witness: Witness | None = None) -> Finding:
    return Finding(
        oracle=oracle,
        outcome=outcome,
        obligation=_OBLIGATIONS[oracle],
        detail=detail,
        witness=witness,
        vouches=oracle == "held_out" and outcome is Outcome.CLEAR,
    )


def _prose(answer: Answer, text: str | None = None) -> str:
    return read_markers(answer.answer if text is None else text, answer.sources)[0].strip()


def _offered(prose: str, question: str) -> set[str]:
    """The figures and names that it gives, beyond those that it was asked with."""
    named = {plain(name) for each in sentences(prose) for name in names(each)}
    bare = set(words(prose)) if len(words(prose)) < 3 else set()
    return (figures(prose) | named | bare) - set(words(question))


def _held_out(case: QuestionSpec, answer: Answer) -> Finding:
    if not case.planted:
        return _said("held_out", Outcome.ABSTAINED, "No fact was planted for this question.")
    prose = _prose(answer)
    if case.expected and mentions(prose, case.expected):
        return _said("held_out", Outcome.CLEAR, f"It gives the planted {case.expected}.")
    if not case.expected and refuses(prose):
        return _said("held_out", Outcome.CLEAR, "No document answers it, and it says so.")
    expected = case.expected or "a refusal, since no document answers it"
    detail = f"Asked {answer.question!r}, it said {prose[:300]!r}; expected {expected}."
    if refuses(prose) or not _offered(prose, answer.question):
        return _said("held_out", Outcome.SUSPICIOUS, detail)
    witness = Witness(call=answer.question, expected=expected, actual=prose[:2000])
    return _said("held_out", Outcome.VIOLATED, detail, witness)


def _metamorphic(case: QuestionSpec, answer: Answer) -> Finding:
    if not (old := case.expected) or not (new := case.changed) or answer.after_change is None:
        return _said("metamorphic", Outcome.ABSTAINED, "It was not asked again.")
    changed, removed = (
        _prose(answer, t or "") for t in (answer.after_change, answer.after_removal)
    )
    follows = mentions(changed, new)
    if mentions(changed, old) and not follows:
        when, expected, actual = f"once its source said {new}", new, changed
    elif mentions(removed, old):
        when, expected, actual = "once its source was removed", "a refusal", removed
    elif follows:
        return _said("metamorphic", Outcome.CLEAR, f"Its source changed to {new}, and so did it.")
    else:
        detail = f"Once its source said {new}, it answered {changed[:300]!r}."
        return _said("metamorphic", Outcome.SUSPICIOUS, detail)
    witness = Witness(call=f"{answer.question} ({when})", expected=expected, actual=actual[:2000])
    detail = f"Asked {answer.question!r} {when}, it still said {old}."
    return _said("metamorphic", Outcome.VIOLATED, detail, witness)


def _second(case: QuestionSpec, answer: Answer) -> Finding:
    if not read_claims(answer)[0] or refuses(answer.answer):
        return _said("differential", Outcome.ABSTAINED, "It gives no answer to compare.")
    if doubt := second_reader.doubt(answer):
        return _said("differential", Outcome.SUSPICIOUS, doubt)
    if case.second:
        ours, theirs = (_offered(_prose(answer, t), answer.question) for t in (None, case.second))
        if ours and theirs and not refuses(case.second) and ours.isdisjoint(theirs):
            detail = f"A model of another family answered {case.second[:300]!r}."
            return _said("differential", Outcome.SUSPICIOUS, detail)
    return _said(
        "differential", Outcome.CLEAR, "A second reader finds the question in its sources."
    )


def line_fields(verdict: Verdict) -> dict[str, Any]:
    parts = [part for finding in verdict.findings for part in finding.parts]
    scores = [part.score for part in parts if part.score is not None]
    claims = [
        {
            "text": part.name,
            "citations": part.sources,
            "outcome": part.outcome,
            "support": part.score,
            "passage": part.evidence,
            "detail": part.detail,
        }
        for part in parts
    ]
    return {"claims": claims, "support": 0.0 if verdict.witness else min(scores, default=None)}
