"""Model-written answers, each with the verdicts that it may get."""

import pytest
from support import read_lines, write_lines

from crucible import verify_research


@pytest.mark.slow
@pytest.mark.parametrize(("scorer", "least"), [("words", 42), ("entailment", 48)])
def test_the_small_cases(data, scorer, least):
    if scorer == "entailment":
        pytest.importorskip("onnx")
    cases = read_lines(path := data.parent / "cases/answers.jsonl")
    verdicts = verify_research(path, scorer=scorer, workers=1).verdicts()
    got = {case["id"]: verdict.verdict for case, verdict in zip(cases, verdicts, strict=True)}
    wrong = [case["id"] for case in cases if got[case["id"]] not in case["expect"]]
    assert len(cases) - len(wrong) >= least, wrong
    assert not [name for name in got if name.endswith("/faithful") and got[name] == "fail"]


@pytest.mark.slow
def test_the_model_catches_a_claim_that_is_in_its_sources_words():
    pytest.importorskip("onnx")
    sources = [{"id": "1", "text": "The ferry leaves in the morning and returns in the evening."}]
    said = (
        "The ferry leaves in the evening [1].",
        "The ferry leaves in the morning and returns in the evening with cattle [1].",
        "The ferry leaves in the morning [1].",
    )
    path = write_lines("answers.jsonl", [{"answer": each, "sources": sources} for each in said])
    swapped, added, faithful = verify_research(path, scorer="entailment", workers=1).verdicts()
    assert (swapped.verdict, added.verdict, faithful.verdict) == ("review", "review", "pass")
    assert "does not say this" in swapped.lead.detail
