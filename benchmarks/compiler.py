"""Specs compiled from HumanEval's prompts alone, with no model, on the labelled solutions."""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from code_catches import Audit
from common import parser, print_table, read_lines, write_lines, write_unlabelled

from crucible import verify_code
from crucible.core.examination import Settings
from crucible.sandbox.host import Sandbox


def main():
    data = parser(__doc__).parse_args().data
    tasks = {t["task_id"]: t for t in read_lines(data / "code/tasks.jsonl.gz")}
    solutions = read_lines(data / "code/solutions.jsonl.gz")
    prompts = [{k: t[k] for k in ("task_id", "prompt")} for t in tasks.values()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [
            "compile",
            write_lines(folder / "prompts.jsonl", prompts),
            "--out",
            folder / "spec.py",
        ]
        subprocess.run(
            [sys.executable, "-m", "crucible", *command], check=True, capture_output=True
        )
        samples = write_unlabelled(folder / "samples.jsonl", solutions)
        verdicts = list(verify_code(folder / "spec.py", samples, store=folder).verdicts())
    pairs = list(zip(solutions, verdicts, strict=True))
    counts = Counter((solution["label"], verdict.verdict) for solution, verdict in pairs)
    accused = Counter(s["label"] for s, v in pairs if any(f.catches for f in v.findings))
    decisions = ("fail", "review", "pass", "error")
    rows = [(k, *(counts[k, d] for d in decisions), accused[k]) for k in ("wrong", "right")]
    print_table(("label", *decisions, "with a witness or a vote"), rows)
    failed = Counter(
        (v.task_id, v.witness) for s, v in pairs if v.witness and s["label"] == "right"
    )
    with Sandbox(["crucible.sandbox.scripts"], Settings()) as sandbox:
        rejected = 0
        for (task_id, witness), count in failed.items():
            allowed = Audit(sandbox).obeys_contract(tasks[task_id], witness)
            rejected += count * (not allowed)
            print(f"- {count} x {task_id}{'' if allowed else ' (rejected)'}: {str(witness)[:200]}")
    print(f"`right` solutions failed on an input that the contract rejects: {rejected}")


if __name__ == "__main__":
    main()
