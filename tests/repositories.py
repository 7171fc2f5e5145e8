"""Small repositories, and short ways to put patches through the verifier."""

import subprocess
from pathlib import Path

from support import write_lines

from crucible import verify_patch
from crucible.domains.patch.common.diffs import write_diff
from crucible.domains.patch.common.working_copy import text_file

UNITTEST = "{python} -m unittest {tests}"
SOURCE = """def double(n):
    return n + 2


def half(n):
    return n // 2


def untested(n):
    return n
"""
FIXED = SOURCE.replace("n + 2", "n * 2")
TESTS = """import unittest

from sums import double, half


class Sums(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(50), 100)

    def test_half(self):
        self.assertEqual(half(9), 4)
"""
FILES = {"sums.py": SOURCE, "tests/__init__.py": "", "tests/test_sums.py": TESTS}
LISTED = "tests.test_sums.Sums.test_double"


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def diff(changes, files=FILES):
    changed = {name: None if text is None else text_file(text) for name, text in changes.items()}
    return write_diff(lambda name: files.get(name, ""), changed)


def task_file(files=FILES, **fields):
    write_files("repo", files)
    task = {
        "instance_id": "sums",
        "repo_path": "repo",
        "patch": diff({"sums.py": FIXED}, files),
        "FAIL_TO_PASS": [LISTED],
        "test_command": UNITTEST,
    }
    return write_lines("tasks.jsonl", [task | fields])


def verdicts(*patches, files=FILES, **fields):
    rows = [{"instance_id": "sums", "model_patch": patch} for patch in patches]
    samples = write_lines("samples.jsonl", rows)
    found = list(verify_patch(task_file(files, **fields), samples, seed=1).verdicts())
    print(*map(said, found), sep="\n")  # shown if the test fails
    return found


def git(*arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *who, *arguments], text=True)


def checkout(files):
    """The current folder becomes a checkout of these files, on a branch that has just left main."""
    write_files(".", files)
    git("init", "--quiet", "--initial-branch", "main")
    git("add", ".")
    git("commit", "--quiet", "--message", "base")
    git("switch", "--quiet", "--create", "work")


def said(verdict):
    return " ".join(finding.detail for finding in verdict.findings)
