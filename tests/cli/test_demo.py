import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from crucible import verify_code
from crucible.domains.code import demo


def test_the_demos_wrong_solutions_fail_and_its_right_ones_pass(tmp_path):
    source = Path(demo.__file__).with_name("tasks.toml").read_text()
    marked = [bool(mark) for mark in re.findall(r"(?m)^(# wrong.*\n)?solutions\.", source)]
    verdicts = verify_code(*demo.write_demo(tmp_path), seed=1).verdicts()
    assert [v.verdict for v in verdicts] == ["fail" if wrong else "pass" for wrong in marked]


@pytest.mark.skipif(
    not os.environ.get("CRUCIBLE_TEST_INSTALL"), reason="set CRUCIBLE_TEST_INSTALL=1: it downloads"
)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(origin):
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", ROOT], check=True)
        [package] = Path("dist").glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    subprocess.run(["venv/bin/pip", "install", "--quiet", package], check=True)
    result = json.loads(subprocess.check_output(["venv/bin/crucible", "demo", "code", "--json"]))
    assert [each["round"] for each in result["rounds"]] == [0, 1]
    assert result["sandbox"] == "landlock+seccomp"
