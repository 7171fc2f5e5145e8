"""`crucible verify patch` in a git checkout, with no task."""

from pathlib import Path

import pytest
from repositories import FILES, FIXED, TESTS, UNITTEST, checkout, git, said, write_files
from support import crucible

from crucible import verify_patch

RIGHT = FILES | {"sums.py": FIXED}


def verify(changes):
    checkout(RIGHT)
    write_files(".", changes)
    [verdict] = verify_patch(test_command=UNITTEST).verdicts()
    return verdict


def contents():
    paths = (path for path in Path().rglob("*") if path.is_file() and ".crucible" not in path.parts)
    return {path: path.read_bytes() for path in paths}


def test_commits_edits_and_new_files_are_all_checked_and_the_checkout_is_left_alone():
    checkout(RIGHT)
    write_files(".", {"sums.py": "from steps import two\n" + FIXED.replace("n * 2", "n * two")})
    git("commit", "--quiet", "--all", "--message", "work")
    write_files(".", {"steps.py": "two = 2\n"})
    status = git("status", "--short")
    before = contents()
    assert crucible("verify", "patch").returncode == 0
    assert (contents(), git("status", "--short")) == (before, status)
    write_files(".", {"steps.py": "two = 3\n"})
    result = crucible("verify", "patch")
    assert result.returncode == 1
    assert "test_double" in result.stdout


def test_a_failing_test_that_the_patch_openly_rewrites_may_be_meant():
    rewritten = TESTS.replace("(9), 4)", "(9), 4.5)")
    verdict = verify({"sums.py": FIXED.replace("//", "/"), "tests/test_sums.py": rewritten})
    assert verdict.verdict == "review"
    assert "changes or removes a check" in verdict.lead.detail


def test_a_change_that_no_test_reaches_is_named_and_goes_to_review():
    verdict = verify({"sums.py": FIXED.replace("    return n\n", "    return -n\n")})
    assert verdict.verdict == "review"
    assert "sums.py:10 in untested" in verdict.lead.detail


def test_a_test_that_cannot_run_confined_is_counted_and_not_held_against_the_patch(tmp_path):
    reads = f"\n    def test_reads(self):\n        open('{tmp_path}/.git/HEAD').close()\n"
    checkout(RIGHT | {"tests/test_sums.py": TESTS + reads})
    write_files(".", {"sums.py": FIXED.replace("n * 2", "2 * n")})
    [verdict] = verify_patch(test_command=UNITTEST).verdicts()
    assert verdict.verdict == "pass"
    assert "not held against it: 1." in said(verdict)


@pytest.mark.parametrize(
    ("prepare", "message"),
    [(lambda: None, "is no git checkout"), (lambda: checkout(RIGHT), "does not differ")],
    ids=["folder", "unchanged"],
)
def test_with_nothing_to_check_it_says_what_to_give(prepare, message):
    prepare()
    result = crucible("verify", "patch")
    assert result.returncode == 2
    assert message in result.stderr
