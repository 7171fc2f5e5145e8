"""Send mixed completions through the reward while its own helper processes are killed at random."""

import argparse
import os
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil
from common import print_table

from crucible.integrations.reward import CodeReward

TASK = (
    '{"task_id": "total", "prompt": "def total(xs):\\n", "entry_point": "total", '
    '"canonical_solution": "    return sum(xs)\\n", "test": "assert total([1, 2]) == 3"}'
)
KINDS = {
    "right": "def total(xs):\n    return sum(xs, 0)",
    "wrong": "def total(xs):\n    return sum(map(abs, xs))",
    "exits": "import os\nos._exit(0)",
    "litters": "open('left', 'w').write('x')\ndef total(xs):\n    return 3",
    "prose": "I cannot do that.",
}
BATCH = 50


def kill_at_random(ended, seconds, killed):
    rng = Random(0)
    while not ended.wait(rng.expovariate(1 / seconds)):
        with suppress(psutil.Error, IndexError):
            rng.choice(psutil.Process().children(recursive=True)).kill()
            killed.append(1)


def use(scratch):
    megabytes = descriptors = 0
    for each in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            megabytes += each.memory_full_info().pss >> 20
            descriptors += each.num_fds()
    return megabytes, descriptors, len(os.listdir(scratch))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--count", type=int, default=5000)
    arguments.add_argument("--seconds", type=float, default=2, help="between kills, on average")
    options = arguments.parse_args()
    rng, got, rows, killed, ended = Random(0), Counter(), [], [], threading.Event()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch
        (tasks := Path(folder, "tasks.jsonl")).write_text(TASK)
        reward = CodeReward(tasks, workers=2)
        killer = threading.Thread(target=kill_at_random, args=(ended, options.seconds, killed))
        killer.daemon = True
        killer.start()
        for done in range(BATCH, options.count + 1, BATCH):
            kinds = rng.choices(list(KINDS), [4, 3, 1, 1, 1], k=BATCH)
            texts = [f"{KINDS[kind]}\n_copy = {rng.random()}" for kind in kinds]
            for kind, each in zip(kinds, reward.score(["total"] * BATCH, texts), strict=True):
                got[kind, "error" if each["error"] else each["score"]] += 1
            if done % (options.count // 5) == 0:
                rows.append([done, len(killed), *use(scratch)])
        ended.set()
    print_table(["completions", "kills", "MB", "descriptors", "scratch folders"], rows)
    outcomes = [[kind, *(got[kind, each] for each in (1, 0, "error"))] for kind in KINDS]
    print_table(["kind", "rewarded", "not rewarded", "error"], outcomes)


if __name__ == "__main__":
    main()
