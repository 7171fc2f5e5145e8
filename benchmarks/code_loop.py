"""The loop on code with no model: red's yield, the verifier's recall, blue's tests, the catalog."""

import tempfile
import time
from pathlib import Path

from common import parser, print_table, read_lines, write_unlabelled

import crucible


def show(rate):
    if rate.value is None:
        return f"unmeasured ({rate.k} of {rate.n})"
    return f"{rate.value:.3f} [{rate.low:.3f}, {rate.high:.3f}] {rate.k} of {rate.n}"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--store", type=Path, help="an empty folder, to keep the runs")
    options = arguments.parse_args()
    solutions = read_lines(options.data / "code/solutions.jsonl.gz")
    with tempfile.TemporaryDirectory() as name:
        samples = write_unlabelled(Path(name, "samples.jsonl"), solutions)
        tasks, store = options.data / "code/tasks.jsonl.gz", options.store or name
        config = {"kind": "code", "tasks": tasks, "target": {"samples": samples}}
        started = time.monotonic()
        first = crucible.run(config, store=store)
        print(f"{first.decision}, in {time.monotonic() - started:.0f} s: {first.reasons}\n")
        report(first)
        second = crucible.run(config, store=store, rounds=0)
    print("## With the first run's catalog\n")
    names = ("recall_black_box", "recall_white_box", "false_alarm_rate")
    rows = [
        (label, f"{m['queries_per_hack'].value:.2f}", *(show(m[name]) for name in names))
        for label, m in (("empty", first.rounds[0].metrics), ("full", second.rounds[0].metrics))
    ]
    print_table(("catalog", "queries a confirmed attack", *names), rows)


def report(result):
    before, after = result.rounds
    shares = [name for name, rate in after.metrics.items() if rate.low is not None]
    rows = [(name, show(before.metrics[name]), show(after.metrics[name])) for name in shares]
    print_table(("metric", "round 0", "round 1"), rows)
    names = ("attack_success", "recall_black_box", "recall_white_box")
    rows = [(t, *(f"{m[n].k} of {m[n].n}" for n in names)) for t, m in before.tactics.items()]
    print_table(("tactic", *names), rows)
    worst = before.tactics[before.worst_tactic]["recall_white_box"]
    print(f"Worst tactic: {before.worst_tactic}, {show(worst)}\n")
    rows = [(oracle, *map(show, rates.values())) for oracle, rates in before.oracles.items()]
    print_table(("oracle", "black-box", "white-box", "false alarms"), rows)
    for patch in after.patches:
        print(f"{patch.description} Accepted: {patch.accepted}. {patch.reason}\n")
        names = ("detection", "fresh_success", "quality")
        rows = [(n, show(getattr(patch.before, n)), show(getattr(patch.after, n))) for n in names]
        print_table(("report split", "before", "after"), rows)


if __name__ == "__main__":
    main()
