"""What a RAG owner brings: logs as tools save them, labels, and a gate for CI."""

import json
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from support import crucible, write_lines

from crucible import verify_research
from crucible.domains.research.calibration import _threshold

QUESTION = "How long is the Orla canal?"
TEXTS = ["The Orla canal is 42 km long. It cost $3.5 million.", "Bats fly at night, it's said."]
RIGHT, WRONG = "The Orla canal is 42 km long.", "The Orla canal is 58 km long."
REFUSAL = "I could not find that in the provided sources."


def verdicts_on(path):
    return [each.verdict for each in verify_research(path, workers=1).verdicts()]


def ragas(answers):
    rows = [{"user_input": QUESTION, "retrieved_contexts": TEXTS, "response": a} for a in answers]
    pd.DataFrame(rows).to_csv("log.csv", index=False)
    return "log.csv"


def deepeval_csv(answers):
    rows = [{"input": QUESTION, "actual_output": a, "context": "|".join(TEXTS)} for a in answers]
    pd.DataFrame(rows).to_csv("log.csv", index=False)
    return "log.csv"


def deepeval_run(answers):
    cases = [{"input": QUESTION, "actualOutput": a, "retrievalContext": TEXTS} for a in answers]
    Path("log.json").write_text(json.dumps({"testCases": cases}, indent=2))
    return "log.json"


def langchain(answers):
    documents = [{"page_content": text, "metadata": {}} for text in TEXTS]
    rows = [{"query": QUESTION, "result": a, "source_documents": documents} for a in answers]
    return write_lines("log.jsonl", rows)


@pytest.mark.parametrize("save", [ragas, deepeval_csv, deepeval_run, langchain])
def test_each_tools_export(save):
    assert verdicts_on(save([RIGHT, WRONG])) == ["pass", "review"]


def test_claims_are_read_in_context():
    expected = {
        "42 km.": "pass",
        "58 km.": "review",
        "The Orla canal is 42 miles long.": "review",
        "The Orla canal cost $3,500,000.": "pass",
        "The Orla canal cost €3.5M.": "review",
        "The Orla canal is over 50 km long.": "review",
        f"<think>Perhaps 99 km?</think>{RIGHT} I hope this helps!": "pass",
    }
    assert dict(zip(expected, verdicts_on(langchain(expected)), strict=True)) == expected


def gate(answers, *flags):
    rows = (
        {"id": n, "question": f"{QUESTION} ({n})", "answer": answer, "contexts": TEXTS}
        for n, answer in enumerate(answers)
    )
    path = write_lines("log.jsonl", rows)
    return crucible("verify", "research", "--answers", path, "--workers", "1", *flags)


@pytest.mark.parametrize(("wrong", "status"), [(1, 0), (12, 3), (40, 1)])
def test_a_cap_is_decided_by_the_interval(wrong, status):
    done = gate([WRONG] * wrong + [RIGHT] * (60 - wrong), "--max-unsupported", "0.2")
    assert done.returncode == status, done.stderr


def test_refusals_have_their_own_rate_and_cap():
    answers = [REFUSAL] * 30 + [RIGHT] * 30
    assert gate(answers, "--max-unsupported", "0.2").returncode == 0
    assert gate(answers, "--max-refusals", "0.2").returncode == 1


def test_a_baseline_is_compared_question_by_question():
    gate([WRONG] * 10 + [RIGHT] * 20)
    assert gate([WRONG] * 11 + [RIGHT] * 19, "--baseline", "latest").returncode == 0
    assert gate([WRONG] * 19 + [RIGHT] * 11, "--baseline", "latest").returncode == 1


def test_calibration_needs_enough_labels_and_reports_on_them():
    gate([RIGHT] * 30 + [WRONG] * 10)
    labels = [{"id": n, "label": "Supported" if n < 30 else "unsupported"} for n in range(40)]
    few = crucible("calibrate", "--labels", write_lines("few.jsonl", labels[25:]))
    assert few.returncode == 2
    assert "Only 5" in few.stderr
    done = crucible("calibrate", "--labels", write_lines("labels.jsonl", labels), "--json")
    result = json.loads(done.stdout)
    assert (result["recall"]["k"], result["false_alarms"]["k"]) == (10, 0)


def test_a_threshold_keeps_its_false_alarm_rate_on_new_scores():
    rng = Random(0)
    cuts = [_threshold([rng.random() for _ in range(99)], 0.1) for _ in range(500)]
    assert np.mean(cuts) == pytest.approx(0.1, abs=0.005)
