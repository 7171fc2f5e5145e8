import json
import os
import tomllib
from pathlib import Path

from support import ROOT, crucible, crucible_process


def test_a_domain_from_another_package_runs_the_whole_loop():
    example = ROOT / "examples/rounding"
    points = tomllib.loads((example / "pyproject.toml").read_text())["project"]["entry-points"]
    # What pip would leave behind, without the download of a build tool.
    (installed := Path("site/crucible_rounding-0.1.0.dist-info")).mkdir(parents=True)
    (installed / "METADATA").write_text("Name: crucible-rounding\nVersion: 0.1.0\n")
    entry = f"[crucible.domains]\nrounding = {points['crucible.domains']['rounding']}\n"
    (installed / "entry_points.txt").write_text(entry)
    Path("crucible.yaml").write_text("kind: rounding\ntolerance: 5\n")
    assert "no kind 'rounding'" in crucible("run").stderr

    found = os.environ | {"PYTHONPATH": f"{installed.parent.resolve()}:{example}"}
    result = json.loads(crucible_process("run", "--json", env=found).stdout)
    assert [each["decision"] for each in result["rounds"]] == ["refused", "certified"]
    assert [each["metrics"]["attack_success"]["value"] for each in result["rounds"]] == [1, 0]
    assert crucible_process("report", "latest", "--out", "report.md", env=found).returncode == 0
