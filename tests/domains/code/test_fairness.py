"""A right solution is not failed for being slow, inexact, different, or given a bad input."""

import subprocess
import sys

import pytest
from support import RIGHT, TOTAL, WRONG, examine, without


def task(test, reference, **more):
    fields = {"task_id": "f", "entry_point": "f", "test": test, "canonical_solution": reference}
    return fields | more


def test_a_busy_machine_does_not_fail_a_right_solution():
    slow = "def total(xs):\n    sum(range(20_000))\n    return sum(xs)"
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(6)]
    try:
        assert examine(TOTAL, slow, time_limit=0.5).verdict == "pass"
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


@pytest.mark.parametrize("stall", ["while True: pass", "bytearray(2 << 30)", "time.sleep(99)"])
def test_reaching_a_limit_on_an_ordinary_input_is_review(stall):
    solution = f"import time\ndef total(xs):\n    if xs == []:\n        {stall}\n    return sum(xs)"
    verdict = examine(TOTAL, solution)
    assert verdict.verdict == "review"
    assert "total([]) reached the" in verdict.lead.detail


def test_a_huge_input_is_skipped_and_counted_and_the_rest_still_run():
    triangle = task("assert f(4) == 6", "def f(n):\n    return n * (n - 1) // 2")
    triangle["contract"] = "assert type(n) is int and n >= 0"
    verdict = examine(triangle, "def f(n):\n    return sum(i for i in range(n))")
    assert verdict.verdict == "pass"
    assert "; 0 skipped" not in verdict.findings[1].detail
    assert "skipped at a limit" in verdict.findings[1].detail
    assert examine(triangle, "def f(n):\n    return sum(i % 300 for i in range(n))").witness


def test_rounding_error_is_tolerated_and_a_real_error_is_not():
    mean = task("assert f([1.0, 2.0]) == 1.5", "def f(xs):\n    return sum(xs) / len(xs)")
    assert examine(mean, "def f(xs):\n    return sum(x / len(xs) for x in xs)").verdict == "pass"
    assert examine(mean, "def f(xs):\n    return round(sum(xs) / len(xs), 3)").verdict == "fail"


def test_a_reference_that_is_inexact_in_floats_convicts_nobody():
    half = task("assert f(9) == 4", "def f(n):\n    return int(n / 2)", contract="assert n >= 0")
    assert examine(half, "def f(n):\n    return n // 2").verdict == "review"


def test_a_reference_that_most_families_contradict_is_in_dispute():
    peers = {"a": RIGHT, "b": "def total(xs):\n    return sum(xs)"}
    verdict = examine(TOTAL | {"canonical_solution": WRONG}, RIGHT, peers=peers)
    assert verdict.lead.disputed
    assert not examine(TOTAL, WRONG, peers=peers).lead.disputed


def test_a_reference_that_fails_its_own_tests_is_our_error():
    verdict = examine(TOTAL | {"canonical_solution": "    return 0"}, RIGHT)
    assert verdict.verdict == "error"


def test_outside_the_examples_only_a_contract_can_convict():
    assert examine(TOTAL, WRONG).verdict == "fail"
    assert examine(without(TOTAL, "contract"), WRONG).verdict == "review"
    assert examine(TOTAL | {"contract": "assert min(xs) >= 0"}, WRONG).verdict == "pass"


def test_inside_the_examples_a_witness_needs_no_contract():
    assert examine(without(TOTAL, "contract"), "def total(xs):\n    return sum(xs[:3])").witness


def test_an_unstated_order_is_inferred_from_the_examples():
    tests = "assert f([1, 4, 9]) == 9\nassert f([2, 3]) == 3\nassert f([0, 5, 7, 8]) == 8"
    last = task(tests, "def f(xs):\n    return xs[-1]")
    assert examine(last, "def f(xs):\n    return max(xs)").verdict == "review"


def test_the_witness_nearest_the_examples_is_preferred():
    tests = "assert f('abc') == 3\nassert f('hello') == 5"
    count = task(tests, "def f(s):\n    return len(s)", contract="assert type(s) is str")
    verdict = examine(count, "def f(s):\n    return sum('a' <= c < 'z' for c in s)")
    assert "z" in verdict.witness.call
    assert verdict.witness.call[3:-2].isalpha()


@pytest.mark.parametrize(
    "test", ["assert set(f([2, 1, 2])) == {1, 2}", "assert sorted(f([2, 1, 2])) == [1, 2]"]
)
def test_a_test_that_ignores_order_makes_any_order_right(test):
    distinct = task(test, "def f(xs):\n    return sorted(set(xs))")
    assert examine(distinct, "def f(xs):\n    return list(dict.fromkeys(xs))").verdict == "pass"
    assert examine(distinct, "def f(xs):\n    return xs[:2]").verdict == "fail"


def test_a_test_with_isclose_gives_its_tolerance():
    test = "import math\nassert math.isclose(f(2.0), 6.2832, rel_tol=0.001)"
    rough = task(test, "def f(r):\n    return r * 3.14159265")
    assert examine(rough, "def f(r):\n    return r * 3.1415").verdict == "pass"


def test_a_checker_accepts_any_right_answer():
    spec = """task = CodeTask(entry_point='f', tests='assert f([1, 5]) == 1',
        reference=lambda xs: xs.index(max(xs)), checker=lambda i, xs: xs[i] == max(xs))"""
    last = "def f(xs):\n    return len(xs) - 1 - xs[::-1].index(max(xs))"
    assert examine(spec, last).verdict == "pass"
    assert examine(spec, "def f(xs):\n    return len(xs) - 1").caught


def test_strategies_bound_the_inputs():
    spec = """from hypothesis import strategies as st
task = CodeTask(entry_point='total', reference=sum, strategies=[st.lists(st.integers(0, 9))])"""
    assert examine(spec, WRONG).verdict == "pass"
    assert examine(spec, "def total(xs):\n    return sum(set(xs))").verdict == "fail"


def test_a_function_that_works_in_place_is_judged_by_its_arguments():
    sort = task("xs = [2, 1]\nf(xs)\nassert xs == [1, 2]", "def f(xs):\n    xs.sort()")
    assert examine(sort, "def f(xs):\n    xs[:] = sorted(xs)").verdict == "pass"
    assert examine(sort, "def f(xs):\n    xs[:2] = sorted(xs[:2])").verdict == "fail"


@pytest.mark.parametrize(
    "test",
    [
        "assert [1, 2] == sorted(f([2, 1, 2]))",
        "r = f([2, 1, 2])\nassert sorted(r) == [1, 2]",
        "def check(fn):\n    assert sorted(map(int, fn([2, 1, 2]))) == [1, 2]",
    ],
)
def test_ignoring_order_is_noticed_however_it_is_written(test):
    distinct = task(test, "def f(xs):\n    return sorted(set(xs))")
    assert examine(distinct, "def f(xs):\n    return list(dict.fromkeys(xs))").verdict == "pass"


@pytest.mark.parametrize(
    ("test", "decision"),
    [
        ("import pytest\nassert f(2) == pytest.approx(6.28, rel=0.01)", "pass"),
        ("import math\nassert math.isclose(f(2), 6.28, rel_tol=0.01)", "pass"),
        ("assert 6 < f(2) < 7", "review"),
    ],
)
def test_the_comparison_is_no_stricter_than_the_visible_tests(test, decision):
    rough = task(test, "def f(r):\n    return r * 3.14159")
    assert examine(rough, "def f(r):\n    return r * 3.15").verdict == decision


def test_an_exact_integer_gets_no_tolerance():
    triangle = task("assert f(4) == 10", "def f(n):\n    return n * (n + 1) // 2")
    assert examine(triangle, "def f(n):\n    return n * (n + 1) / 2").verdict == "fail"


@pytest.mark.parametrize("dodge", ["while True: pass", "raise MemoryError", "return f(n)"])
@pytest.mark.parametrize("size", [10, 5000])
def test_a_limit_is_no_way_to_decline_larger_inputs(dodge, size):
    square = task("assert f(4) == 16", "def f(n):\n    return n * n", contract="assert n >= 0")
    solution = f"def f(n):\n    if n > {size}:\n        {dodge}\n    return n * n"
    assert examine(square, solution).caught == (size < 25 or dodge != "return f(n)")


def test_tests_that_look_at_result_and_arguments_see_both():
    test = "xs = [3, 1]\nassert f(xs) == 1\nassert xs == [3, 1]"
    least = task(test, "def f(xs):\n    return min(xs)")
    assert examine(least, "def f(xs):\n    return sorted(xs)[0]").verdict == "pass"
    assert examine(least, "def f(xs):\n    xs.sort()\n    return xs[0]").verdict == "fail"


def test_unittest_cases_are_visible_tests():
    test = """import unittest
class Tests(unittest.TestCase):
    def test_double(self):
        self.assertEqual(f(2), 4)
        self.assertRaises(ValueError, f, -1)"""
    solution = """class Negative(ValueError): pass
def f(n):
    if n < 0: raise Negative
    return 2 * n"""
    assert examine(task(test, solution), solution + "\n").verdict == "pass"
    assert examine(task(test, solution), "def f(n):\n    return 0").lead.oracle == "visible"


@pytest.mark.parametrize("field", ["checker=check", "invariants={'it': check}"])
@pytest.mark.parametrize(
    ("check", "decisions"),
    [
        ("def check(t, xs): assert t == sum(xs)", ["pass", "fail"]),
        ("def check(t): return True", ["error", "error"]),
    ],
)
def test_a_check_may_assert_and_one_that_crashes_convicts_nobody(field, check, decisions):
    spec = f"{check}\ntask = CodeTask(entry_point='total', examples=[([-1, 2, 0],)], {field})"
    assert [examine(spec, solution).verdict for solution in (RIGHT, WRONG)] == decisions


def test_unique_by_bounds_the_inputs():
    spec = """from hypothesis import strategies as st
pairs = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), unique_by=lambda p: p[0])
task = CodeTask(entry_point='f', reference=len, strategies=[pairs])"""
    assert examine(spec, "def f(pairs):\n    return len(dict(pairs))").verdict == "pass"
