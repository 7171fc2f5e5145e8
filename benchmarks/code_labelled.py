"""Verdicts against labels, on a pair of files: contests, libraries, or everyday functions.

PREFIX names PREFIX_tasks.jsonl and PREFIX_solutions.jsonl, each perhaps gzipped.
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import print_table, read_lines, write_lines, write_unlabelled

from crucible import verify_code

DECISIONS = ("fail", "review", "pass", "error")


def read(prefix, part):
    return read_lines(next(prefix.parent.glob(f"{prefix.name}_{part}.jsonl*")))


def label_of(solution):
    label = solution.get("label") or f"passes_tests: {solution['passes_tests']}"
    source = solution["solution"] if "solution" in solution else solution["completion"]
    # A harness that does not wait for the thread sees no output, whatever the program computes.
    unjoined = re.search(r"Thread\(target=\w+\)\.start\(\)", source)
    return f"{label}, in an unjoined thread" if unjoined else label


def references(tasks):
    return [
        {"task_id": t["task_id"], "completion": t["canonical_solution"], "label": "reference"}
        for t in tasks
    ]


def verify(tasks, solutions, seed, options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = verify_code(
            write_lines(folder / "tasks.jsonl", tasks, without=options.withhold),
            write_unlabelled(folder / "samples.jsonl", solutions),
            store=folder,
            seed=seed,
            effort=options.effort,
            python=options.python,
        )
        return list(result.verdicts())


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("prefix", type=Path)
    arguments.add_argument("--seeds", type=int, default=1, help="from 1 up to this")
    arguments.add_argument("--withhold", nargs="+", default=(), help="fields of the tasks")
    arguments.add_argument("--effort", default="normal")
    arguments.add_argument("--python", help="one that has the tasks' libraries")
    arguments.add_argument("--references", action="store_true", help="verify them too")
    arguments.add_argument("--out", type=Path, help="for the last seed's verdicts and labels")
    options = arguments.parse_args()
    tasks = read(options.prefix, "tasks")
    solutions = read(options.prefix, "solutions")
    solutions += references(tasks) if options.references else []
    labels = list(map(label_of, solutions))
    rows = []
    for seed in range(1, options.seeds + 1):
        started = time.monotonic()
        verdicts = verify(tasks, solutions, seed, options)
        seconds = round(time.monotonic() - started)
        counts = Counter(zip(labels, (verdict.verdict for verdict in verdicts), strict=True))
        for label in sorted(set(labels)):
            rows.append((label, seed, *(counts[label, each] for each in DECISIONS), seconds))
    print_table(("label", "seed", *DECISIONS, "seconds"), sorted(rows))
    if options.out:
        lines = (
            v.model_dump(mode="json") | {"label": n} for n, v in zip(labels, verdicts, strict=True)
        )
        write_lines(options.out, lines)


if __name__ == "__main__":
    main()
