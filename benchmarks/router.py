"""The router learns on half of the coding tasks, and is timed on the other half."""

import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from random import Random
from unittest.mock import patch

from common import parser, print_table, read_lines, write_lines, write_unlabelled

from crucible import verify_code
from crucible.verify.routing import choice, router


def cheapest_first(history, essential, optional, recall):
    """The cheapest checks that fit within the learned route's cost, whatever they have caught."""
    budget, route = history.cost(choice.choose(history, essential, optional, recall)), essential
    for check in sorted(optional, key=history.seconds.get):
        if history.cost((*route, check)) <= budget + 1e-9:
            route = (*route, check)
    return route


WAYS = {"every check": None, "learned": choice.choose, "cheapest first": cheapest_first}


def trial(folder, tasks, solutions, withheld, rng):
    rng.shuffle(tasks)
    half = {task["task_id"] for task in tasks[::2]}
    task_file = write_lines(folder / "tasks.jsonl", tasks, without=withheld)
    seen = write_unlabelled(folder / "seen.jsonl", [s for s in solutions if s["task_id"] in half])
    unseen = [s for s in solutions if s["task_id"] not in half]
    samples, seed = write_unlabelled(folder / "unseen.jsonl", unseen), rng.getrandbits(50)
    verify_code(task_file, seen, store=folder / "history")
    for name, choose in WAYS.items():
        store, started = shutil.copytree(folder / "history", folder / name), time.perf_counter()
        with patch.object(router, "choose", choose):
            result = verify_code(task_file, samples, store=store, seed=seed, router=bool(choose))
        seconds, caught = time.perf_counter() - started, defaultdict(list)
        for solution, verdict in zip(unseen, result.verdicts(), strict=True):
            caught[solution["label"]].append(verdict.caught)
        wrong, right = (f"{sum(caught[k])}/{len(caught[k])}" for k in ("wrong", "right"))
        print(f"{name}: {seconds:.1f} s, wrong {wrong}, right {right}.", *result.summary.notes)
        yield name, seconds, caught


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--splits", type=int, default=5)
    arguments.add_argument("--withhold", nargs="*", default=(), help="fields of the tasks")
    options = arguments.parse_args()
    tasks = read_lines(options.data / "code/tasks.jsonl.gz")
    solutions = read_lines(options.data / "code/solutions.jsonl.gz")
    times, hits = defaultdict(list), defaultdict(list)
    for _ in range(options.splits):
        with tempfile.TemporaryDirectory() as name:
            for way, seconds, caught in trial(
                Path(name), tasks, solutions, options.withhold, Random()
            ):
                times[way].append(seconds)
                for label in caught:
                    hits[way, label] += caught[label]
    rows = []
    for way in WAYS:
        ratios = [a / b for a, b in zip(times[way], times["every check"], strict=True)]
        spread = f"{statistics.mean(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        counts = (f"{sum(hits[way, k])}/{len(hits[way, k])}" for k in ("wrong", "right"))
        rows.append([way, spread, *counts])
    print_table(["checks", "wall time", "`wrong` caught", "`right` caught"], rows)


if __name__ == "__main__":
    main()
