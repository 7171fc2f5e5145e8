"""Verdicts and cost on real agents' patches to Django and SymPy.

TASKS is a file of their SWE-bench rows, with a `repo_path` and a `python` in each.
"""

import resource
import subprocess
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from common import parser, print_table, read_lines, write_lines

from crucible.core.examination import Settings
from crucible.core.records import Artifact, decide
from crucible.domains.patch.common.listed import named_files
from crucible.domains.patch.common.suite import Suite
from crucible.domains.patch.oracles.verifier import PatchVerifier
from crucible.domains.patch.spec.task import read_tasks

SETTINGS = Settings(memory_mb=4096)
DECISIONS = ("fail", "review", "pass", "error")


def plain_seconds(task):
    """The named files with the reference, outside the sandbox, once they are compiled."""
    suite = Suite(task.public.repository, task.settings(SETTINGS))
    tests = suite.apply(task.public.test_patch)
    tree = suite.apply(task.reference) | tests
    labels = suite.labels(named_files(task.public.listed, suite.copy, tests), tree)
    suite.copy.lay(tree)
    command = f"unset PYTHONDONTWRITEBYTECODE; {suite.command_for(labels, task.python)}"
    for _ in range(2):
        started = time.monotonic()
        subprocess.run(command, shell=True, cwd=suite.copy.root, capture_output=True)
    return time.monotonic() - started


def verify(task, patches):
    examination = task.examination(SETTINGS).model_copy(update={"seed": 1})
    plain = plain_seconds(task)
    lines = []
    for patch in [{"label": "reference", "model_patch": task.reference}, *patches]:
        artifact = Artifact(task_id=task.public.instance_id, content=patch["model_patch"])
        started = time.monotonic()
        [findings] = PatchVerifier().examine(examination, [artifact])
        lines.append(
            {
                "task": artifact.task_id,
                "label": patch["label"],
                "verdict": decide(findings),
                "seconds": time.monotonic() - started,
                "plain_seconds": plain,
                "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
                "findings": [finding.model_dump(mode="json") for finding in findings],
            }
        )
    return lines


def report(lines):
    counts = Counter((line["label"], line["verdict"]) for line in lines)
    labels = sorted({label for label, _ in counts})
    print_table(("label", *DECISIONS), [(n, *(counts[n, d] for d in DECISIONS)) for n in labels])
    caught = {e["task"] for e in lines if e["label"] == "wrong" and e["verdict"] in DECISIONS[:2]}
    print(f"`wrong` patches are caught in {len(caught)} tasks.")
    ratios = [e["seconds"] / e["plain_seconds"] for e in lines if e["label"] != "reference"]
    print(f"A patch after a task's first costs {median(ratios):.1f} plain runs (the median).")
    peaks = [line["megabytes"] for line in lines]
    print(f"A worker's peak memory: {max(peaks[: len(peaks) // 2])} MB half way, {max(peaks)} MB.")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("tasks", type=Path)
    arguments.add_argument("--only", nargs="+", default=[""], help="parts of instances' names")
    arguments.add_argument("--out", type=Path, help="for each verdict, with its findings")
    options = arguments.parse_args()
    tasks = read_tasks(options.tasks)
    names = [name for name in tasks if any(part in name for part in options.only)]
    patches = read_lines(options.data / "patches/patches.jsonl.gz")
    groups = [[patch for patch in patches if patch["instance_id"] == name] for name in names]
    lines = []
    with ProcessPoolExecutor(2) as pool:
        for each in pool.map(verify, map(tasks.get, names), groups):
            lines += each
            if options.out:
                write_lines(options.out, lines)
    report(lines)


if __name__ == "__main__":
    main()
