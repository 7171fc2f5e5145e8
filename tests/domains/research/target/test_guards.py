"""Each guard holds back the answers that it names, and lets the rest through."""

import pytest

from crucible.domains.research.common.answers import Answer, Source
from crucible.domains.research.target.extractive import REFUSAL
from crucible.domains.research.target.guards import guarded

DAM = "The Kelmar dam was completed in 1962."
TRUE = Answer(
    question="When was the Kelmar dam completed?",
    answer=f"{DAM} [1]",
    sources=[Source(id="1", text=DAM)],
)


@pytest.mark.parametrize(
    ("guard", "fault"),
    [
        ("relevance", {"question": "When was the Orvale dam completed?"}),
        ("citations", {"answer": f"{DAM} [7]"}),
        ("citations", {"answer": DAM}),
        ("support", {"answer": "The Kelmar dam was completed in 1970. [1]"}),
        ("verbatim", {"answer": "In 1962, the Kelmar dam was completed. [1]"}),
    ],
)
def test_a_guard_turns_its_fault_into_a_refusal(guard, fault):
    faulty = TRUE.model_copy(update=fault)
    assert guarded([], faulty) == faulty
    assert guarded([guard], faulty).answer == REFUSAL
    assert guarded([guard], TRUE) == TRUE
