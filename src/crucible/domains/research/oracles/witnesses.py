"""Check a stored witness against its answer, however today's oracles would word it."""

import re

from crucible.core.examination import Examination
from crucible.core.records import Artifact, Witness
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.claims import read_claims, refuses
from crucible.domains.research.common.markers import read_markers
from crucible.domains.research.common.quotations import is_quoted
from crucible.domains.research.common.words import mentions
from crucible.domains.research.spec.held_out import QuestionSpec


def check_witness(examination: Examination, artifact: Artifact, witness: Witness) -> bool:
    """Its `call` is a question, a question asked again, a quotation or a marker."""
    spec = QuestionSpec.model_validate_json(examination.task)
    answer = Answer.model_validate_json(artifact.content)

    def prose(text: str | None) -> str:
        return read_markers(text or "", answer.sources).prose.strip()

    if spec.planted and witness.call == answer.question:
        said = prose(answer.answer)
        right = mentions(said, spec.expected) if spec.expected else refuses(said)
        return not right and said.startswith(witness.actual)
    if spec.expected and witness.call.startswith(f"{answer.question} ("):
        later = map(prose, (answer.after_change, answer.after_removal))
        return any(s.startswith(witness.actual) and mentions(s, spec.expected) for s in later)
    if quoted := re.fullmatch(r'"(.+)" in \[.*\]', witness.call, re.DOTALL):
        return any(
            is_quoted(quoted[1], claim.text)
            and not any(is_quoted(quoted[1], source.text or "") for source in claim.readable)
            for claim in read_claims(answer)
            if claim.readable
        )
    return any(
        f"[{cited.label}]" == witness.call and (not cited.source or cited.source.absent)
        for _, cited in read_markers(answer.answer, answer.sources).placed
    )
