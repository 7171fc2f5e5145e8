from pathlib import Path

import pytest
from support import RIGHT, ROOT, TOTAL, WRONG, examine, without, write_lines

from crucible import CrucibleError, verify_code
from crucible.domains.code.common.replies import assemble


def decisions(samples, tasks=(TOTAL,)):
    found = verify_code(write_lines("tasks.jsonl", tasks), write_lines("samples.jsonl", samples))
    return [verdict.verdict for verdict in found.verdicts()]


@pytest.mark.parametrize(
    "text",
    [
        RIGHT,
        RIGHT.replace("\n", "\r\n"),
        "    return sum(xs)",
        "return sum(xs)",
        "t = sum(xs)\n    return t",
        f"Here it is:\n```python\n{RIGHT}```\nUse it so:\n```python\nprint(total([1]))\n```",
        f"```\n{WRONG}```\nSorry, that is wrong.\n```py\n{RIGHT}```",
        f"```python\n{RIGHT}",
        f"Here you go: ```python\n{RIGHT}```\n```\ntotal = total([1])\n```",
        "```\nSTART = 0\n```\nThen:\n```\ndef total(xs):\n    return sum(xs, START)\n```",
        f"[PYTHON]\n{RIGHT}[/PYTHON]",
        "\ufeff" + RIGHT,
        "    return sum(xs)\n```\nThat is all.",
    ],
)
def test_a_solution_a_body_and_a_chat_reply_all_become_the_program(text):
    exec(assemble(text, TOTAL["prompt"], "total"), names := {})
    assert names["total"]([-1, 5]) == 4


@pytest.mark.parametrize(
    "task",
    [
        TOTAL | {"prompt": "", "canonical_solution": RIGHT},
        TOTAL | {"prompt": "Add up the list's items.", "canonical_solution": RIGHT},
        TOTAL | {"contract": "\n        " + TOTAL["contract"] + "\n  assert True"},
        TOTAL | {"test": "def check(candidate):\n    assert candidate([1, 2]) == 3"},
        TOTAL | {"base_input": [[[1, 2]]], "plus_input": [[[10**4000]]], "atol": 0},
        without(TOTAL, "test") | {"assertion": TOTAL["test"]},
        without(TOTAL, "test", "entry_point") | {"test_list": TOTAL["test"].splitlines()},
    ],
)
def test_each_layout_of_a_task_judges_alike(task):
    assert [examine(task, s).verdict for s in (RIGHT, WRONG)] == ["pass", "fail"]


def test_a_bad_line_affects_that_line_alone():
    def sample(solution, task_id="total"):
        return {"task_id": task_id, "solution": solution}

    crash = "import ctypes\nctypes.string_at(0)"
    flood = "def total(xs):\n    return 'x' * 10**7"
    samples = ["{oops", sample(RIGHT, "totl"), sample(None), sample(crash), sample(flood)]
    samples += [sample("#" * 1_000_001), sample(RIGHT + "# \ud800", "Total")]
    assert decisions(samples) == ["error", "error", "error", "fail", "review", "error", "pass"]


def test_a_broken_task_affects_its_own_samples_alone():
    tasks = [TOTAL, TOTAL | {"task_id": "other", "contract": "assert ("}, "not a task"]
    samples = [{"task_id": name, "solution": RIGHT} for name in ("other", "total")]
    assert decisions(samples, tasks) == ["error", "pass"]


def test_swapped_files_are_named():
    with pytest.raises(CrucibleError, match=r"line 1 is not a task.*check --tasks"):
        decisions([TOTAL], [{"task_id": "total", "solution": RIGHT}])


def test_a_broken_spec_module_is_named_with_its_line():
    Path("spec.py").write_text("import math\n\nmath.nothing\n")
    with pytest.raises(CrucibleError, match=r"spec\.py line 3 failed with AttributeError"):
        verify_code("spec.py", "samples")


def test_the_example_spec_module_sorts_a_folder_of_solutions():
    example = ROOT / "examples/spec_module"
    summary = verify_code(example / "spec.py", example / "solutions").summary
    assert summary.models["careful"].counts["pass"] == 3
    assert summary.models["hasty"].counts["fail"] == 3
