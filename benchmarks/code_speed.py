"""Time against EvalPlus, both cold and with two workers, and memory against the batch's size."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from common import parser, print_table, read_lines, write_lines, write_unlabelled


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


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--evalplus", required=True, help="a Python with evalplus==0.3.1; it has no real sandbox"
    )
    options = arguments.parse_args()
    solutions = read_lines(options.data / "code/solutions.jsonl.gz")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        theirs = time_evalplus(options.evalplus, options.data, solutions, folder)
        ours = timed(crucible(options.data, solutions, folder))
        print(
            f"EvalPlus {theirs:.0f} s, Crucible {ours:.1f} s: {theirs / ours:.1f} times as fast\n"
        )
        rows = []
        for copies in (1, 4):
            # Each copy differs by a comment, so that none is recognised and skipped.
            batch = [
                s | {"solution": f"{s['solution']}\n# {n}"}
                for n in range(copies)
                for s in solutions
            ]
            rows.append((len(batch), peak_megabytes(crucible(options.data, batch, folder))))
        print_table(("solutions", "peak MB"), rows)


if __name__ == "__main__":
    main()
