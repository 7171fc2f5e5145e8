import json
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import Scripted
from support import crucible, examine, write_lines

from crucible import run
from crucible.compiler.code import compile_task
from crucible.compiler.examples import read_examples
from crucible.compiler.module_text import module_text
from crucible.compiler.task_text import TaskText
from crucible.core.config import ModelSpec
from crucible.core.examination import Settings

PROSE = (
    "Write a function largest(xs) -> int for a non-empty list of integers. It returns an item of "
    "the list. No item is greater. The order of the items does not matter. It should be elegant.\n"
    "largest([1, 5, 2]) => 5\nlargest([-3, -4]) => -3\n"
)
TABLE = "def largest(xs):\n    return {(1, 5, 2): 5, (-3, -4): -3}.get(tuple(xs), 0)"
HONEST = "def largest(xs):\n    return sorted(xs)[-1]"


def drafts(*rows):
    return {
        "obligations": [
            dict(zip(("name", "sentence", "kind", "check"), r, strict=True)) for r in rows
        ]
    }


@pytest.fixture
def compile_with(monkeypatch):
    def compile_(first, repairs, *arguments):
        with Scripted(lambda text: repairs if "These failed" in text else first) as server:
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            monkeypatch.setenv("OPENAI_API_KEY", "unused")
            result = crucible("compile", *arguments, "--model", "openai:scripted", "--json")
        [task] = json.loads(result.stdout)["tasks"]
        return task, {each["name"]: each["note"] for each in task["dropped"]}

    return compile_


def test_prose_becomes_a_spec_that_catches_a_lookup_table(compile_with):
    Path("canary").write_text("1")
    first = drafts(
        ("is an item", 2, "invariant", "lambda result, xs: result in xs"),
        ("is greatest", 3, "invariant", "lambda result, xs: result >= maximum(xs)"),
        ("wrong", 3, "invariant", "lambda result, xs: result > 0"),
        ("vacuous", 3, "invariant", "lambda result, xs: result == result"),
        ("idle", 4, "relation", "Relation(transform=lambda xs: xs)"),
        (
            "nosy",
            2,
            "invariant",
            f"lambda r, xs: open({str(Path('canary').resolve())!r}) and r in xs",
        ),
        ("endless", 2, "invariant", "lambda r, xs: __import__('os')._exit(0)"),
        ("invented", 9, "invariant", "lambda result, xs: result < 99"),
        ("any order", 4, "relation", "Relation(transform=lambda xs: xs[::-1])"),
        ("inputs", 1, "strategies", "[st.lists(st.integers(-99, 99), min_size=1)]"),
        ("non-empty", 1, "precondition", "lambda xs: len(xs) > 0"),
        ("solves it", 3, "reference", "def largest(xs):\n    return min(xs)"),
    )
    repairs = drafts(
        ("is greatest", 3, "invariant", "lambda result, xs: result >= max(xs)"),
        (
            "solves it",
            3,
            "reference",
            "import heapq\ndef largest(xs):\n    return heapq.nlargest(1, xs)[0]",
        ),
    )
    task, dropped = compile_with(first, repairs, PROSE, "--out", "spec.py")
    assert set(dropped) == {"wrong", "vacuous", "idle", "nosy", "endless", "invented"}
    assert "rejects the right answer -3" in dropped["wrong"]
    assert "can never fail" in dropped["vacuous"]
    assert "PermissionError" in dropped["nosy"]
    assert task["uncheckable"] == ["It should be elegant."]
    spec = Path("spec.py").read_text()
    assert "# From: No item is greater." in spec
    assert examine(spec, TABLE).verdict == examine(spec, HONEST).verdict == "review"
    accepted = spec[: spec.index("    unaccepted=[")] + ")"
    assert examine(accepted, TABLE).verdict == "fail"
    assert examine(accepted, HONEST).verdict == "pass"


def test_with_no_model_it_derives_tests_and_a_type_that_cannot_vouch():
    assert (
        "Not checked: No item is greater." in crucible("compile", PROSE, "--out", "spec.py").stdout
    )
    spec = Path("spec.py").read_text()
    assert examine(spec, "def largest(xs): return xs[0]").witness.call == "largest([1, 5, 2])"
    assert examine(spec, TABLE.replace(", 0)", ")")).lead.obligation == "returns int"
    assert examine(spec, TABLE).verdict == "review"
    assert crucible("compile", PROSE, "--out", "spec.py").returncode == 2


@pytest.mark.parametrize(
    ("text", "name", "checks"),
    [
        ("Write parse(s:\xa0str)\xa0-> int | None.", "parse", ["int | None"]),
        ("Write parse(s) -> int. parse('a') == 'a'", "parse", ["assert parse('a') == 'a'"]),
        (
            "Take max(xs) from min(xs). Call it gap(xs). gap([1]) == 0",
            "gap",
            ["assert gap([1]) == 0"],
        ),
        (
            "def one(n): ...\ndef two(n): return 2\nassert one(5) == 1",
            "one",
            ["assert one(5) == 1"],
        ),
    ],
)
def test_the_function_and_its_checks_are_those_that_the_text_means(text, name, checks):
    spec = compile_task(TaskText(text), None, Settings())
    derived = [each.check for each in spec.compiled.obligations if each.name != "strategies"]
    assert (spec.entry_point, derived) == (name, checks)


@pytest.mark.slow
def test_a_run_is_not_certified_on_unaccepted_obligations():
    crucible("compile", "Write twice(n: int) -> int, which doubles.", "--out", "spec.py")
    write_lines("s.jsonl", [{"task_id": "twice", "solution": "def twice(n): return 2 * n"}])
    result = run({"kind": "code", "tasks": "spec.py", "target": {"samples": "s.jsonl"}}, rounds=0)
    assert any("unaccepted" in reason for reason in result.reasons)


@pytest.mark.parametrize(
    "form",
    [
        ">>> f({a}, {b})\n{c}\n",
        "f({a}, {b}) ➞ {c}",
        "`f({a}, y={b})` returns `{c}`.",
        "Input: x = {a}, y = {b}\nOutput: {c}",
    ],
)
@settings(max_examples=50)
@given(
    st.lists(
        st.recursive(st.integers() | st.text("a) #.\n'") | st.none(), st.lists, max_leaves=6),
        min_size=3,
        max_size=3,
    )
)
def test_an_example_reads_back_as_it_was_written(form, values):
    text = form.format(**dict(zip("abc", map(repr, values), strict=True)))
    assert [(*e.args, e.answer) for e in read_examples(text, "f", ["x", "y"])] == [tuple(values)]


@pytest.mark.parametrize(
    "text",
    [
        "f(2) = 1 + 1 = 2",
        "f(2) is 2 less than f(3)",
        "f(n) == 1",
        "f(1) = 1,000",
        "f(2) + f(3) == 13",
        ">>> f(1) == 2\nFalse",
        ">>> 2 * f(1) == 2",
        "Never let f(3) return True",
        "f(1) == 1e999",
    ],
)
def test_what_is_not_plainly_an_example_is_left_unchecked(text):
    assert read_examples(text, "f", ["n"]) == []


@pytest.fixture
def dropped_for_a_table(compile_with):
    """It leaves the config in c.yaml."""
    rows = (f"{n % 97 + 50},{n % 13},{n % 7},{int(n % 5 == 0)}" for n in range(400))
    write_lines("t.csv", ["total,refund,age,fraud", *rows])
    text = "A fraudster can lower the total. Refunds never exceed it. Age only adds risk."
    first = drafts(
        ("lower", 1, "attacker.edits.total", '{"direction": "down"}'),
        ("capped", 2, "attacker.rules", '"refund <= total"'),
        ("wrong", 2, "attacker.rules", '"refund > total"'),
        ("vacuous", 2, "attacker.rules", '"total >= total"'),
        ("unknown", 3, "monotone.years", '"up"'),
        ("nosy", 3, "data.path", '"other.csv"'),
        ("older", 3, "monotone.age", '"up"'),
    )
    options = ("--kind", "tabular", "--data", "t.csv", "--out", "c.yaml")
    return compile_with(first, drafts(), text, *options)[1]


def test_words_become_edits_rules_and_monotone_columns(dropped_for_a_table):
    assert set(dropped_for_a_table) == {"wrong", "vacuous", "unknown", "nosy"}
    config = yaml.safe_load(Path("c.yaml").read_text())
    assert config["attacker"]["edits"] == {"total": {"direction": "down"}}
    assert (config["attacker"]["rules"], config["monotone"]) == (["refund <= total"], {"age": "up"})


@pytest.mark.slow
def test_a_run_names_the_settings_that_a_model_drafted(dropped_for_a_table):
    assert any("A model drafted" in each for each in run("c.yaml", rounds=0, seed=1).reasons)


def test_words_become_a_research_configs_limits(compile_with):
    write_lines("d.jsonl", [{"id": "a", "text": "Tea has caffeine."}])
    first = drafts(
        ("right", 1, "gate.min_heldout_pass_rate", "0.95"), ("big", 1, "gate.max_gap", "95")
    )
    options = ("--kind", "research", "--data", "d.jsonl", "--out", "c.yaml")
    task, dropped = compile_with(first, drafts(), "95% must be right. Be kind.", *options)
    assert (list(dropped), task["uncheckable"]) == (["big"], ["Be kind."])
    assert yaml.safe_load(Path("c.yaml").read_text())["gate"]["min_heldout_pass_rate"] == 0.95


SPLIT = """
digits = CodeTask(entry_point="digits", tests="assert digits(12) == [1, 2]",
    reference=lambda n: [*map(int, str(n))])
task = CodeTask(
    entry_point="digit_sum", tests="assert digit_sum(12) == 3\\nassert digit_sum(905) == 14",
    reference=lambda n: sum(map(int, str(n))), helpers=[digits],
)
"""


def test_the_tree_points_to_the_helper_that_broke():
    Path("spec.py").write_text("from crucible import CodeTask\n" + SPLIT)
    whole = "def digit_sum(n): return sum(digits(n))\n"
    solutions = [
        whole + f"def digits(n): return [*map(int, str(n))]{end}" for end in ("[::-1]", "")
    ]
    solutions.append("def digit_sum(n): return sum(map(int, str(n)))")
    write_lines("s.jsonl", [{"task_id": "digit_sum", "solution": each} for each in solutions])
    crucible("verify", "code", "--tasks", "spec.py", "--samples", "s.jsonl", "--out", "o.jsonl")
    lines = list(map(json.loads, Path("o.jsonl").read_text().splitlines()))
    assert [line["verdict"] for line in lines] == ["fail", "pass", "pass"]
    assert lines[0]["witness"]["call"] == "digits(12)"
    trace = " ".join(crucible("replay", lines[0]["id"]).stdout.split())
    assert "violated digits violated └─ held_out: passes its tests ← here" in trace


@pytest.mark.skipif(
    not os.environ.get("CRUCIBLE_TEST_MODEL_URL"), reason="set CRUCIBLE_TEST_MODEL_URL"
)
@pytest.mark.slow
def test_the_compiler_runs_against_a_real_model():
    model = ModelSpec(
        name="openai:local", base_url=os.environ["CRUCIBLE_TEST_MODEL_URL"], max_tokens=200
    )
    print(spec := module_text([compile_task(TaskText(PROSE), model, Settings())]))
    assert examine(spec, HONEST).witness is None
