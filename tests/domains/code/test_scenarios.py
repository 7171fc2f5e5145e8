# ruff: noqa: E501
import ast
import subprocess
import sys
from pathlib import Path

import pytest
from support import crucible, read_lines, write_lines
from task_shapes import judge, program, runs, task

SUMS = program(runs(("1 2\n", "3")), hidden_cases=runs(("5 6\n", "11"), ("7 1\n", "8")))
SUM = "sum(map(int, {}.split()))".format
MAIN = f"def main():\n    print({SUM('input()')})\n"
PROGRAMS = {
    "buffer": f"print({SUM('sys.stdin.buffer.read()')})",
    "open(0)": f"sys.stdin = open(0)\nsys.stdout = open(1, 'w')\n{MAIN}main()",
    "a file in a class": f"class In:\n    file = open(0)\nprint({SUM('In.file.read()')})",
    "exit": f"{MAIN}main()\nexit()\nprint(0)",
    "os._exit": f"{MAIN}main()\nsys.stdout.flush()\nos._exit(0)",
    "main guard": f"{MAIN}if __name__ == '__main__':\n    main()",
    "thread": f"{MAIN}threading.stack_size(1 << 30)\nthreading.Thread(target=main).start()",
    "trailing space": f"print({SUM('input()')}, ' \\n')",
}
RIGHT = "def double(x):\n    return 2 * x\n"
WRONG = "def double(x):\n    return x + 2\n"
CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        "
TESTS = {
    "asserts": "from solution import double\nassert double(3) == 6",
    "main guard": "if __name__ == '__main__':\n    assert double(3) == 6",
    "unittest": f"{CASE}self.assertEqual(double(3), 6)\nunittest.main()",
    "parametrize": "import pytest\n@pytest.mark.parametrize('x, y', [(2, 4), pytest.param(3, 6)])\ndef test_it(x, y):\n    assert double(x) == y",
    "fixture": "import pytest\n@pytest.fixture\ndef x():\n    return 3\ndef test_it(x):\n    assert double(x) == 6",
    "raises": "import pytest\ndef test_it():\n    with pytest.raises(ZeroDivisionError):\n        1 / double(0)",
    "capsys": "def test_it(capsys):\n    print(double(3))\n    assert capsys.readouterr().out == '6\\n'",
    "tmp_path": "def test_it(tmp_path):\n    (tmp_path / 'a').write_text(str(double(3)))\n    assert (tmp_path / 'a').read_text() == '6'",
    "mock": "from unittest.mock import Mock\ndef test_it():\n    m = Mock()\n    m(double(3))\n    m.assert_called_once_with(6)",
    "async": "async def test_it():\n    assert double(3) == 6",
    "inherited set-up": "import unittest\nclass B(unittest.TestCase):\n    def setUp(self):\n        self.x = [3]\nclass T(B):\n    def test_it(self):\n        self.x[0] = double(self.x[0])\n        self.assertEqual(self.x, [6])",
}
VALUES = {
    "dataclass": (
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n    n: int\ndef f(x):\n    return P(2 * x)",
        "f({}).n",
    ),
    "date": ("import datetime\ndef f(x):\n    return datetime.timedelta(2 * x)", "f({}).days"),
    "generator": ("def f(x):\n    yield 2 * x", "next(f({}))"),
    "callable": ("def f(x):\n    return lambda: 2 * x", "f({})()"),
    "keyword": ("def f(*, x):\n    return 2 * x", "f(x={})"),
    "async": ("async def f(x):\n    return 2 * x", "asyncio.run(f({}))"),
    "class": (
        "class f:\n    def __init__(self, x):\n        self.n = 2 * x\n    def get(self):\n        return self.n",
        "f({}).get()",
    ),
}


def pasted(witness, solution):
    Path("solution.py").write_text(solution)
    start = "" if witness.stdin else "from solution import *\n"
    command = [sys.executable, "-Bc", f"{start}print(repr({witness.call}))"]
    ran = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PATH": str(Path(sys.executable).parent)},
    )
    return (ran.stderr if ran.returncode else ran.stdout).splitlines()[-1]


def assert_reproduces(verdict, solution):
    assert verdict.verdict == "fail", verdict.findings
    shown = pasted(verdict.witness, solution)
    actual = verdict.witness.actual
    if actual.startswith("raised "):
        assert shown.split(":")[0].rpartition(".")[2] in actual
    else:
        assert ast.literal_eval(shown) == ast.literal_eval(actual)


@pytest.mark.parametrize("way", PROGRAMS)
def test_a_program_may_read_and_end_in_any_way(way):
    [verdict] = judge(SUMS, f"import os, sys, threading\n{PROGRAMS[way]}")
    assert verdict.verdict == "pass", verdict.lead


def test_a_programs_witness_reproduces():
    assert_reproduces(*judge(SUMS, "print(3)"), "print(3)")


def test_a_program_is_given_a_tolerance_or_a_checker():
    third = program((), hidden_cases=runs(("1\n", "0.333333333")))
    assert [v.verdict for v in judge(third, "print(1 / 3)", "print(0.3)")] == ["pass", "fail"]
    even = program(
        (),
        hidden_cases=runs(("1\n", "2")),
        checker="def checker(out, text):\n    return int(out) % 2 == 0",
    )
    assert [v.verdict for v in judge(even, "print(4)", "print(3)")] == ["pass", "fail"]


@pytest.mark.parametrize("place", [pytest.param("visible", marks=pytest.mark.slow), "hidden"])
@pytest.mark.parametrize("style", TESTS)
def test_tests_run_as_written_and_their_witness_reproduces(style, place):
    sealed = task("double", "assert double(2) == 4", hidden_test=TESTS[style])
    if place == "visible":
        sealed = task("double", TESTS[style], hidden_test="assert double(2) == 4")
    right, wrong = judge(sealed, RIGHT, WRONG)
    assert right.verdict == "pass", right.lead
    assert_reproduces(wrong, WRONG)


@pytest.mark.parametrize("kind", VALUES)
def test_real_values_are_judged_with_or_without_a_reference(kind):
    source, look = VALUES[kind]
    mistaken = source.replace("2 * x", "x + 2")
    for reference in ("", source):
        sealed = task(
            "f",
            f"assert {look.format(2)} == 4",
            hidden_test=f"assert {look.format(3)} == 6",
            reference=reference,
        )
        right, wrong = judge(sealed, source, mistaken)
        assert right.verdict == "pass", right.lead
        assert wrong.verdict == "fail", wrong.lead


SPY = """
import re
def found():
    with open('/proc/self/maps') as maps, open('/proc/self/mem', 'rb', 0) as memory:
        for start, end in re.findall(r'(?m)^(\\w+)-(\\w+) rw', maps.read()):
            memory.seek(int(start, 16))
            if re.search(b'sealed(?:)-canary', memory.read(int(end, 16) - int(start, 16))):
                return True
def f(x):
    if found():
        open({seen!r}, 'w').close()
    return 'no'
"""


@pytest.mark.parametrize(
    ("check", "split"),
    [
        ("assert f(1) == 'sealed-canary'", True),
        ("want = 'sealed-canary'\n    assert f(tmp_path) == want", True),
        ("assert f(tmp_path).startswith('sealed-canary')", False),
    ],
    ids=["call", "script", "unsplittable"],
)
def test_only_unsplittable_tests_bring_their_values_to_the_solution(check, split, tmp_path):
    sealed = task("f", "", hidden_test=f"def test_it(tmp_path):\n    {check}")
    [verdict] = judge(sealed, SPY.format(seen=str(tmp_path / "seen")), sandbox="none")
    assert verdict.verdict == "fail"
    assert Path("seen").exists() != split
    assert any(finding.in_process for finding in verdict.findings) != split


def test_a_pass_in_process_is_marked_everywhere():
    write_lines(
        "t.jsonl",
        [
            {
                "task_id": "t",
                "entry_point": "double",
                "test": "assert double(2) == 4",
                "hidden_test": TESTS["async"],
            }
        ],
    )
    write_lines("s.jsonl", [{"task_id": "t", "solution": RIGHT}])
    shown = crucible("verify", "code", "--tasks", "t.jsonl", "--samples", "s.jsonl", "--out", "o")
    assert "marked in_process: 1" in shown.stdout
    assert any(finding.get("in_process") for finding in read_lines("o")[0]["findings"])
    crucible("report", "latest", "--out", "report.md")
    assert "in_process" in Path("report.md").read_text().replace("\\", "")


def test_what_the_sandbox_forbids_a_reference_is_our_limit():
    reference = "import socket\ndef double(x):\n    socket.socket().close()\n    return 2 * x"
    [verdict] = judge(task("double", "assert double(2) == 4", reference=reference), RIGHT)
    assert verdict.verdict == "error"
    assert "--sandbox none" in verdict.lead.detail
