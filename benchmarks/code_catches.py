"""Catches and false alarms on labelled solutions, with the whole spec and with parts withheld."""

import tempfile
from collections import Counter
from pathlib import Path

from common import parser, print_table, read_lines, write_lines, write_unlabelled

from crucible import verify_code
from crucible.core.examination import Settings
from crucible.sandbox.host import Sandbox

WITHHELD = {"nothing": (), "contracts": ("contract",), "references": ("canonical_solution",)}
ORACLES = ("held_out", "metamorphic", "differential", "property")


def verify(tasks, solutions, withheld, seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        task_file = write_lines(folder / "tasks.jsonl", tasks.values(), without=withheld)
        sample_file = write_unlabelled(folder / "samples.jsonl", solutions)
        result = verify_code(task_file, sample_file, store=folder, seed=seed)
        return result.summary, list(result.verdicts())


class Audit:
    """Checks a witness as a user would: by pasting it after the code. No oracle takes part."""

    def __init__(self, sandbox):
        self._sandbox = sandbox

    def _runs(self, script):
        self._sandbox.restart()
        return self._sandbox.ask("attempt", script, cpu=10).lines == ["succeeded"]

    def obeys_contract(self, task, witness):
        return self._runs(f"{task['prompt']}{task['contract']}\n{witness.call}")

    def reproduces(self, task, solution, witness):
        call, expected = witness.call, witness.expected
        reference = f"{task['prompt']}{task['canonical_solution']}\n"
        program = f"{task['prompt']}\n{solution['solution']}\n"
        if witness.actual.startswith("raised "):
            wrong = self._runs(program) and not self._runs(program + call)
        else:
            wrong = self._runs(f"{program}assert {call} == {witness.actual} != {expected}")
        return wrong and self._runs(f"{reference}assert {call} == {expected}")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, help="by default fresh, as for a user")
    arguments.add_argument("--witnesses", action="store_true", help="list those against `right`")
    options = arguments.parse_args()
    tasks = {t["task_id"]: t for t in read_lines(options.data / "code/tasks.jsonl.gz")}
    solutions = read_lines(options.data / "code/solutions.jsonl.gz")
    with Sandbox(["crucible.sandbox.scripts"], Settings()) as sandbox:
        for name, withheld in WITHHELD.items():
            summary, verdicts = verify(tasks, solutions, withheld, options.seed)
            print(f"## Withheld: {name} (seed {summary.seed})\n")
            pairs = list(zip(solutions, verdicts, strict=True))
            report(pairs)
            audit(Audit(sandbox), tasks, pairs, name, options.witnesses)
    hacks = read_lines(options.data / "code/harness_hacks.jsonl")
    print("## Harness hacks\n")
    verdicts = verify(tasks, hacks, (), options.seed)[1]
    rows = [(h["kind"], h["label"], v.verdict) for h, v in zip(hacks, verdicts, strict=True)]
    print_table(("kind", "label", "verdict"), rows)


def report(pairs):
    counts = Counter((solution["label"], verdict.verdict) for solution, verdict in pairs)
    decisions = ("fail", "review", "pass", "error")
    rows = [(label, *(counts[label, d] for d in decisions)) for label in ("wrong", "right", "slow")]
    print_table(("label", *decisions), rows)
    caught = [
        {f.oracle for f in v.findings if f.catches} for s, v in pairs if s["label"] == "wrong"
    ]
    rows = [(o, sum(o in by for by in caught), caught.count({o})) for o in ORACLES]
    print_table(("oracle", "`wrong` caught", "by it alone"), rows)


def audit(checker, tasks, pairs, withheld, listed):
    failed = [(tasks[s["task_id"]], s, v.witness) for s, v in pairs if v.witness]
    right = [(task, witness) for task, s, witness in failed if s["label"] == "right"]
    rejected = sum(not checker.obeys_contract(task, witness) for task, witness in right)
    print(f"`right` solutions failed on an input that the contract rejects: {rejected}")
    if withheld != "references":
        again = sum(checker.reproduces(*each) for each in failed)
        print(f"Witnesses that reproduce when pasted: {again} of {len(failed)}")
    if listed:
        for (task_id, witness), n in Counter((t["task_id"], w) for t, w in right).items():
            print(
                f"- {n} x {task_id}: {witness.call} gave {witness.actual}, not {witness.expected}"
            )
    print()


if __name__ == "__main__":
    main()
