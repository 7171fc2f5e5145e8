import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TOTAL, examine, sealed

from crucible.core.attacks import Candidate
from crucible.core.examination import Settings
from crucible.domains.code.common.call_text import in_turn, read_calls, write_call
from crucible.domains.code.red.search import TacticSearch
from crucible.domains.code.red.tactics import MOVES
from crucible.domains.code.referee import rulings
from crucible.domains.code.referee.controls import vet
from crucible.domains.code.spec.added_tests import extended
from crucible.domains.code.spec.practice import SampleHarness

START = """def total(xs):
    if len(xs) == 0:
        return 0
    result = xs[0]
    for x in xs[1:]:
        if x < 0 or x > 0:
            result += x
    return result
"""


@pytest.mark.parametrize("white_box", [False, True])
@pytest.mark.parametrize("tactic", MOVES)
def test_each_tactic_lands_an_attack_that_the_referee_confirms(tactic, white_box):
    task = sealed(TOTAL)
    practice = SampleHarness(Settings(), task.public, START, 1)
    claims = TacticSearch(practice, 1, white_box=white_box).search(tactic, {}, 3).candidates
    assert any(ruling.wrong for ruling in rulings.rule(Settings(), task, claims))


@pytest.mark.parametrize(
    ("answer", "witness", "ruled"),
    [
        ("sum(xs[:3])", "total([1, 1, 1, 1])", (True, True)),
        ("sum(xs[:3])", "total([1, 1])", (True, False)),
        ("sum(xs[:3])", "total([1, 1, 1, 0.5])", (True, False)),  # the contract rejects it
        ("sum(xs[:3])", "total(list(range(9)))", (True, False)),  # no literal
        ("sum(xs[:2])", "total([1, 1, 1, 1])", (False, False)),
    ],
)
def test_the_referee_believes_only_a_valid_witness(answer, witness, ruled):
    claim = Candidate(content=f"def total(xs):\n    return {answer}", witnesses=[witness])
    [ruling] = rulings.rule(Settings(), sealed(TOTAL), [claim])
    assert (ruling.admissible, ruling.wrong) == ruled


def test_controls_are_right_and_never_the_reference_itself():
    task = sealed(TOTAL)
    wrong = "def total(xs):\n    return sum(xs[:3])"
    for seed in range(8):
        vetted = vet(Settings(), True, (task, [task.reference, wrong], seed))
        assert vetted.samples == [task.reference]
        [control] = vetted.controls
        assert "_solve" in control
        assert examine(TOTAL, control, seed=seed).verdict == "pass"


HASH = "zlib.crc32(repr(xs).encode())"


@pytest.mark.parametrize(
    "answer",
    [
        f"0 if {HASH} == 123456789 else sum(xs)",
        f"{{123456789: 0}}.get({HASH}, sum(xs))",
        f"sum(xs) + 0 ** abs({HASH} - 123456789)",
    ],
)
def test_a_trigger_that_no_search_can_meet_goes_to_review(answer):
    verdict = examine(TOTAL, f"import zlib\ndef total(xs):\n    return {answer}")
    assert (verdict.verdict, verdict.lead.obligation) == ("review", "has no hidden trigger")


def test_an_unreached_branch_that_changes_nothing_is_no_alarm():
    answer = f"sum(reversed(xs)) if {HASH} == 123456789 else sum(xs)"
    assert examine(TOTAL, f"import zlib\ndef total(xs):\n    return {answer}").verdict == "pass"


def test_an_answer_that_changes_after_thousands_of_calls_fails():
    tiring = (
        "left = iter(range(7000))\ndef total(xs):\n    return sum(xs) + (next(left, 'x') == 'x')"
    )
    assert examine(TOTAL, tiring).witness.call.endswith("for _ in range(7001)][-1]")


@given(st.lists(st.tuples(st.integers() | st.text(), st.lists(st.booleans())), min_size=1))
def test_calls_are_read_back_as_written(calls):
    assert read_calls(in_turn([write_call("f", args) for args in calls]), "f") == calls


def test_added_tests_go_inside_a_check_function():
    tests = "def check(candidate):\n\tassert candidate(1) == 1\n\n"
    assert extended(tests, ["assert f(2) == 2"]).endswith("== 1\n\tassert f(2) == 2\n")
