"""Time and memory against the number of solutions; the cluster; resuming; and the reward."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from random import Random

import psutil
from code_speed import crucible as verify_command
from common import parser, print_table, read_lines

from crucible.integrations.reward import CodeReward
from crucible.store.store import Store


def distinct(solutions, wanted):
    """Each copy has a constant of its own, so that no two are the same text or the same program."""
    copies = (s | {"solution": f"{s['solution']}\n_copy = {n}"} for n in count() for s in solutions)
    return list(islice(copies, wanted))


def measured(command):
    """Seconds, the peak of all its processes, and the CPU seconds of the first alone."""
    process, started = psutil.Popen(command, stdout=subprocess.DEVNULL), time.monotonic()
    peak = own = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            own = sum(process.cpu_times()[:2])
            members = (process, *process.children(recursive=True))
            peak = max(peak, sum(member.memory_full_info().pss for member in members))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.5)
    return time.monotonic() - started, peak >> 20, own


def size(data, solutions, folder):
    rows = []
    for wanted in (2_000, 20_000):
        command = verify_command(data, distinct(solutions, wanted), folder)
        seconds, peak, own = measured(command)
        stored = sum(file.stat().st_size for file in Path(command[-1]).iterdir())
        rows.append([wanted, f"{seconds:.1f}", peak, f"{own:.1f}", stored >> 20])
    print_table(["solutions", "seconds", "peak MB", "coordinator's CPU seconds", "store MB"], rows)


def cluster(data, solutions, folder):
    from distributed import LocalCluster

    local = measured(verify_command(data, solutions, folder))[0]
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as started:
        command = [*verify_command(data, solutions, folder), "--cluster", started.scheduler_address]
        remote = measured(command)[0]
    print(f"Local pool {local:.1f} s, cluster {remote:.1f} s: {remote / local:.2f} times\n")


def resume(data, solutions, folder):
    whole = measured(verify_command(data, solutions, folder))[0]
    command = verify_command(data, solutions, folder)
    with Store(command[-1]) as store, subprocess.Popen(command) as process:
        while not (runs := store.runs()) or not next(
            store.decided(runs[0].id, int(0.6 * len(solutions))), None
        ):
            time.sleep(0.2)
        process.kill()
        done = sum(1 for _ in store.verdicts(runs[0].id)) / len(solutions)
    rest = measured([*command, "--resume", "latest"])[0]
    print(f"Whole {whole:.1f} s. Killed at {done:.0%}, the rest took {rest / whole:.0%} of that\n")


def reward(data, solutions, folder):
    score, rng, rows = CodeReward(data / "code/tasks.jsonl.gz", workers=2), Random(0), []
    by_task = {}
    for solution in solutions:
        by_task.setdefault(solution["task_id"], []).append(solution["solution"])
    for tasks in (8, 64):
        times = []
        for _ in range(11):
            ids = rng.sample(list(by_task), tasks) * (64 // tasks)
            started = time.monotonic()
            score(completions=[rng.choice(by_task[name]) for name in ids], task_id=ids)
            times.append(time.monotonic() - started)
        rows.append([tasks, f"{statistics.median(times[1:]):.1f}", f"{max(times[1:]):.1f}"])
    print_table(["tasks in a warm batch of 64", "median seconds of ten", "slowest"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cluster, resume, reward, size)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    given = arguments.parse_args()
    for part in given.parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](given.data, read_lines(given.data / "code/solutions.jsonl.gz"), Path(name))
            sys.stdout.flush()
