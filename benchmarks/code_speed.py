"""Time against EvalPlus, both cold and with two workers, and memory against the batch's size."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from common import parser, print_table, read_lines, write_lines, write_unlabelled

from crucible.integrations.reward import CodeReward


def timed(command, **options):
    started = time.monotonic()
    status = subprocess.run(command, capture_output=True, **options)
    if status.returncode not in (0, 1, 3) or b"pass" not in status.stdout:
        sys.exit(status.stderr.decode())
    return time.monotonic() - started


def peak_megabytes(command):
    """The whole process tree's, with shared pages counted once, sampled ten times a second."""
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        total = 0
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
        peak = max(peak, total)
        time.sleep(0.1)
    return peak >> 20


def crucible(data, solutions, folder):
    samples = write_unlabelled(folder / "ours.jsonl", solutions)
    options = ["--samples", samples, "--workers", "2", "--store", tempfile.mkdtemp(dir=folder)]
    tasks = data / "code/tasks.jsonl.gz"
    return [sys.executable, "-m", "crucible", "verify", "code", "--tasks", tasks, *options]


def time_evalplus(python, data, solutions, folder):
    # EvalPlus refuses to start unless every task has a sample.
    solved = {solution["task_id"] for solution in solutions}
    tasks = [t for t in read_lines(data / "code/HumanEvalPlus.jsonl.gz") if t["task_id"] in solved]
    environment = os.environ | {
        "HUMANEVAL_OVERRIDE_PATH": str(write_lines(folder / "tasks.jsonl", tasks)),
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    samples = write_unlabelled(folder / "theirs.jsonl", solutions)
    options = ["--dataset", "humaneval", "--samples", samples, "--parallel", "2"]
    return timed([python, "-m", "evalplus.evaluate", *options], env=environment)


def time_efforts(options, solutions, folder):
    theirs = time_evalplus(options.evalplus, options.data, solutions, folder)
    rows = [("EvalPlus", f"{theirs:.0f}", 1, "", "")]
    out = folder / "verdicts.jsonl"
    for effort in ("normal", "fast"):
        ours = timed([*crucible(options.data, solutions, folder), "--effort", effort, "--out", out])
        pairs = zip(solutions, read_lines(out), strict=True)
        wrong = [line["verdict"] for solution, line in pairs if solution["label"] == "wrong"]
        counts = (f"{wrong.count(decision)}/{len(wrong)}" for decision in ("fail", "review"))
        rows.append((effort, f"{ours:.1f}", f"{theirs / ours:.1f}", *counts))
    print_table(("", "seconds", "times as fast", "`wrong`: fail", "review"), rows)


def time_reward(data):
    """Batches of 64, eight to a task, against the visible tests alone in fresh interpreters."""
    path = data / "code/tasks.jsonl.gz"
    tasks = read_lines(path)
    reward = CodeReward(path, effort="fast", workers=2)
    ours = []
    plain = []
    for start in range(8):
        batch = [(task, copy) for task in tasks[start::20][:8] for copy in range(8)]
        programs = [f"{t['prompt']}{t['canonical_solution']}\n# {copy}" for t, copy in batch]
        started = time.monotonic()
        reward.score([task["task_id"] for task, _ in batch], programs)
        ours.append(time.monotonic() - started)
        commands = [
            [sys.executable, "-c", f"{program}\n{task['test']}\ncheck({task['entry_point']})"]
            for program, (task, _) in zip(programs, batch, strict=True)
        ]
        started = time.monotonic()
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(partial(subprocess.run, capture_output=True), commands))
        plain.append(time.monotonic() - started)
    warm = median(ours[1:])
    print(f"A warm reward batch: {warm:.2f} s, {warm / median(plain[1:]):.2f} times the tests'\n")


def measure_memory(data, solutions, folder):
    rows = []
    for copies in (1, 4):
        # Each copy differs by a comment, so that none is recognised and skipped.
        batch = [
            s | {"solution": f"{s['solution']}\n# {n}"} for n in range(copies) for s in solutions
        ]
        rows.append((len(batch), peak_megabytes(crucible(data, batch, folder))))
    print_table(("solutions", "peak MB"), rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--evalplus", help="a Python with evalplus==0.3.1, which has no sandbox")
    arguments.add_argument("--memory", type=int, metavar="N", help="for N solutions, and 4 N")
    options = arguments.parse_args()
    solutions = read_lines(options.data / "code/solutions.jsonl.gz")
    time_reward(options.data)
    with tempfile.TemporaryDirectory() as name:
        if options.evalplus:
            time_efforts(options, solutions, Path(name))
        if options.memory:
            measure_memory(options.data, solutions[: options.memory], Path(name))


if __name__ == "__main__":
    main()
