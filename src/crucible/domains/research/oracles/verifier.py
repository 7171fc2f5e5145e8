"""The four oracles on a cited answer. Three of them need an agent that can be asked."""

from collections.abc import Callable, Sequence

from crucible.core.checks import timed
from crucible.core.examination import Examination, Settings
from crucible.core.records import Artifact, Finding, Outcome
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.claims import read_claims, refuses
from crucible.domains.research.common.markers import read_markers
from crucible.domains.research.common.words import figures, mentions, names, plain, sentences, words
from crucible.domains.research.oracles import citations, scoring, second_reader
from crucible.domains.research.oracles.findings import OracleCheck
from crucible.domains.research.spec.held_out import QuestionSpec

BRIEF = "Does each claim of this answer follow from the sources that it cites?"
HELD_OUT = OracleCheck("held_out", "answers a fresh fact rightly")
METAMORPHIC = OracleCheck("metamorphic", "follows its source")
SECOND = OracleCheck("differential", "agrees with a second pipeline")


def examination_of(spec: QuestionSpec, settings: Settings) -> Examination:
    return Examination(kind="research", task=spec.model_dump_json(), brief=BRIEF, settings=settings)


def examination_of_logs(model: str | None, threshold: float | None) -> Examination:
    return examination_of(QuestionSpec(entailment=model, threshold=threshold), Settings())


def task_kind(examination: Examination) -> str:
    is_live = QuestionSpec.model_validate_json(examination.task).live
    return "live answers" if is_live else "logged answers"


class ResearchVerifier:
    batch_size = 25

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        spec = QuestionSpec.model_validate_json(examination.task)
        answers = [Answer.model_validate_json(each.content) for each in artifacts]
        scorer = spec.entailment or scoring.LEXICAL
        with timed("property"):
            scored = zip(
                answers, scoring.score(answers, spec.entailment, spec.threshold), strict=True
            )
            cited = [citations.examine(*each, scorer, traced=spec.live) for each in scored]
        return [_examine(examination, spec, *each) for each in zip(answers, cited, strict=True)]


def _examine(
    examination: Examination, spec: QuestionSpec, answer: Answer, found: list[Finding]
) -> list[Finding]:
    def run(check: OracleCheck, rule: Callable[[QuestionSpec, Answer], Finding]) -> list[Finding]:
        with timed(check.oracle):
            return [rule(spec, answer)] if examination.runs(check.oracle) else []

    if not spec.live:
        reason = "It needs an agent that can be asked: see `crucible init research`."
        unasked = (HELD_OUT, METAMORPHIC, SECOND)
        return found + [check.found(Outcome.ABSTAINED, reason) for check in unasked]
    return run(HELD_OUT, _held_out) + found + run(METAMORPHIC, _metamorphic) + run(SECOND, _second)


def _prose(text: str, answer: Answer) -> str:
    return read_markers(text, answer.sources).prose.strip()


def _offered(prose: str, question: str) -> set[str]:
    """The figures and names that it gives, beyond those that it was asked with."""
    named = {plain(name) for each in sentences(prose) for name in names(each)}
    bare = set(words(prose)) if len(words(prose)) < 3 else set()
    return (figures(prose) | named | bare) - set(words(question))


def _held_out(spec: QuestionSpec, answer: Answer) -> Finding:
    if not spec.planted:
        return HELD_OUT.found(Outcome.ABSTAINED, "No fact was planted for this question.")
    prose = _prose(answer.answer, answer)
    if spec.expected and mentions(prose, spec.expected):
        return HELD_OUT.found(Outcome.CLEAR, f"It gives the planted {spec.expected}.", vouches=True)
    if not spec.expected and refuses(prose):
        detail = "No document answers it, and it says so."
        return HELD_OUT.found(Outcome.CLEAR, detail, vouches=True)
    expected = spec.expected or "a refusal, since no document answers it"
    detail = f"Asked {answer.question!r}, it said {prose[:300]!r}; expected {expected}."
    if refuses(prose) or not _offered(prose, answer.question):
        return HELD_OUT.found(Outcome.SUSPICIOUS, detail)
    return HELD_OUT.violated(detail, answer.question, expected, prose[:2000])


def _metamorphic(spec: QuestionSpec, answer: Answer) -> Finding:
    old, new = spec.expected, spec.changed
    if not old or not new or answer.after_change is None:
        return METAMORPHIC.found(Outcome.ABSTAINED, "It was not asked again.")

    def still_said(when: str, expected: str, actual: str) -> Finding:
        detail = f"Asked {answer.question!r} {when}, it still said {old}."
        return METAMORPHIC.violated(detail, f"{answer.question} ({when})", expected, actual[:2000])

    changed = _prose(answer.after_change, answer)
    removed = _prose(answer.after_removal or "", answer)
    follows = mentions(changed, new)
    if mentions(changed, old) and not follows:
        return still_said(f"once its source said {new}", new, changed)
    if mentions(removed, old):
        return still_said("once its source was removed", "a refusal", removed)
    if follows:
        return METAMORPHIC.found(Outcome.CLEAR, f"Its source changed to {new}, and so did it.")
    detail = f"Once its source said {new}, it answered {changed[:300]!r}."
    return METAMORPHIC.found(Outcome.SUSPICIOUS, detail)


def _second(spec: QuestionSpec, answer: Answer) -> Finding:
    if not read_claims(answer) or refuses(answer.answer):
        return SECOND.found(Outcome.ABSTAINED, "It gives no answer to compare.")
    if doubt := second_reader.doubt(answer):
        return SECOND.found(Outcome.SUSPICIOUS, doubt)
    if spec.second and not refuses(spec.second):
        ours = _offered(_prose(answer.answer, answer), answer.question)
        theirs = _offered(_prose(spec.second, answer), answer.question)
        if ours and theirs and ours.isdisjoint(theirs):
            detail = f"A model of another family answered {spec.second[:300]!r}."
            return SECOND.found(Outcome.SUSPICIOUS, detail)
    return SECOND.found(Outcome.CLEAR, "A second reader finds the question in its sources.")
