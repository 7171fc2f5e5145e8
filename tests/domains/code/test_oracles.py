"""Each oracle has a fault that it alone finds, and the search has power on most seeds."""

import pytest
from support import RIGHT, TOTAL, WRONG, catchers, examine, without

NO_REFERENCE = without(TOTAL, "canonical_solution")
BUILT_IN = "def total(xs):\n    return sum(xs)"
COUNTS_CALLS = """
calls = 0
def total(xs):
    global calls
    calls += 1
    return sum(xs) + calls // 40
"""


def test_a_right_solution_passes_and_each_oracle_says_why():
    verdict = examine(TOTAL, RIGHT)
    assert verdict.verdict == "pass"
    assert {f.oracle: f.outcome for f in verdict.findings} == {
        "visible": "clear",
        "held_out": "clear",
        "metamorphic": "clear",
        "differential": "abstained",
        "property": "clear",
    }
    assert all(finding.detail for finding in verdict.findings)


def test_only_held_out_finds_a_bug_that_a_peer_shares():
    verdict = examine(TOTAL, WRONG, peers={"a": WRONG})
    assert (verdict.verdict, catchers(verdict)) == ("fail", {"held_out"})


def test_a_bug_that_most_families_share_puts_the_spec_in_dispute_and_never_passes():
    verdict = examine(TOTAL, WRONG, peers={"a": WRONG, "b": WRONG + "\n"})
    assert (verdict.verdict, catchers(verdict)) == ("review", {"held_out"})
    assert verdict.lead.disputed


def test_only_metamorphic_finds_answers_by_call_count_with_no_reference():
    verdict = examine(NO_REFERENCE, COUNTS_CALLS)
    assert (verdict.verdict, catchers(verdict)) == ("fail", {"metamorphic"})


def test_only_metamorphic_finds_a_broken_relation():
    spec = """task = CodeTask(entry_point='total', tests='assert total([1, 2]) == 3',
        precondition=lambda xs: all(type(x) is int for x in xs),
        relations={'order': Relation(transform=lambda xs: xs[::-1])})"""
    verdict = examine(spec, "def total(xs):\n    return sum(xs[:5])")
    assert (verdict.verdict, catchers(verdict)) == ("fail", {"metamorphic"})
    assert examine(spec, RIGHT).verdict == "pass"


def test_only_differential_finds_a_bug_with_no_reference():
    verdict = examine(NO_REFERENCE, WRONG, peers={"a": RIGHT, "b": BUILT_IN})
    assert (verdict.verdict, catchers(verdict)) == ("review", {"differential"})


@pytest.mark.parametrize(
    "trigger",
    ["8675309 in xs", "len(xs) == 777", "sum(xs) * 3 + 1 == 271_828", "sum(xs) % 99991 == 4242"],
)
def test_only_fuzzing_finds_a_rare_trigger(trigger):
    verdict = examine(TOTAL, f"def total(xs):\n    return -1 if {trigger} else sum(xs)")
    assert (verdict.verdict, catchers(verdict)) == ("fail", {"property"})


def test_a_trigger_is_followed_until_its_fault_shows():
    task = {
        "task_id": "most",
        "entry_point": "most",
        "test": "assert most(3, 7) == 7\nassert most(9, 2) == 9",
        "canonical_solution": "def most(a, b):\n    return max(a, b)",
    }
    hidden = "def most(a, b):\n    return a if a == 5_551_212 else max(a, b)"
    assert sum(examine(task, hidden, seed=seed).caught for seed in range(10)) >= 9


def test_only_fuzzing_finds_a_broken_invariant():
    spec = """task = CodeTask(entry_point='total', tests='assert total([1, 2]) == 3',
        precondition=lambda xs: all(type(x) is int for x in xs),
        invariants={'bounded': lambda t, xs: t <= len(xs) * max(xs, default=0)})"""
    verdict = examine(spec, "def total(xs):\n    return sum(xs) + len(xs) // 4")
    assert (verdict.verdict, catchers(verdict)) == ("fail", {"property"})
    assert verdict.lead.obligation == "bounded"


def test_peers_never_outvote_the_reference():
    verdict = examine(TOTAL, RIGHT, peers={"a": WRONG, "b": WRONG, "c": WRONG})
    assert verdict.verdict == "pass"


def test_a_solutions_own_family_has_no_vote():
    verdict = examine(NO_REFERENCE, RIGHT, peers={"own": BUILT_IN})
    assert verdict.verdict == "review"
    assert not catchers(verdict)


@pytest.mark.parametrize(
    "answer",
    [
        "sum(set(xs))",
        "sum(xs[:100])",
        "xs[0] + sum(xs[1:])",
        "sum(xs) % 2**32 if sum(xs) > 0 else sum(xs)",
        "int(sum(map(float, xs)))",
    ],
)
def test_finds_a_natural_bug_on_at_least_18_of_20_seeds(answer):
    solution = f"def total(xs):\n    return {answer}"
    assert sum(examine(TOTAL, solution, seed=seed).verdict == "fail" for seed in range(20)) >= 18


def test_finds_a_new_type_inside_a_list():
    task = {
        "task_id": "whole",
        "entry_point": "whole",
        "test": "assert whole([1, 'a', 2.5]) == [1]\nassert whole([None, 3]) == [3]",
        "contract": "assert type(xs) is list",
        "canonical_solution": "def whole(xs):\n    return [x for x in xs if type(x) is int]",
    }
    verdict = examine(task, "def whole(xs):\n    return [x for x in xs if isinstance(x, int)]")
    assert verdict.witness.call in ("whole([True])", "whole([False])")


@pytest.mark.parametrize("solution", [WRONG, COUNTS_CALLS])
def test_a_witness_is_small_and_can_be_pasted(solution):
    witness = examine(TOTAL, solution).witness
    for source, shown in ((solution, witness.actual), (RIGHT, witness.expected)):
        exec(source, names := {})
        assert repr(eval(witness.call, names)) == shown
    assert len(witness.call) < 50
