"""Tasks, and short ways to put solutions through the verifier."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from crucible.core.protocols import Examination, Settings
from crucible.core.records import Artifact
from crucible.core.runs import Run
from crucible.domains.code.task_files import read_tasks
from crucible.domains.registry import verifier_for
from crucible.examining import reach

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "crucible"]

TOTAL = {
    "task_id": "total",
    "entry_point": "total",
    "prompt": 'def total(xs):\n    """The sum of a list of integers."""\n',
    "test": "assert total([1, 2]) == 3\nassert total([4]) == 4\nassert total([5, 0, 1]) == 6",
    "contract": "assert type(xs) is list and all(type(x) is int for x in xs)",
    "canonical_solution": "    return sum(xs)\n",
}
RIGHT = "def total(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t\n"
WRONG = "def total(xs):\n    return sum(map(abs, xs))\n"


def without(task, *fields):
    return {name: value for name, value in task.items() if name not in fields}


def write_lines(path, rows):
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(path).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return Path(path)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def total_files(*solutions):
    """The options that name a task file and a sample file in the current folder."""
    write_lines("tasks.jsonl", [TOTAL])
    write_lines("samples.jsonl", [{"task_id": "total", "solution": s} for s in solutions])
    return "--tasks", "tasks.jsonl", "--samples", "samples.jsonl"


def examine(task, solution, *, peers=None, seed=1, **options):
    """The verdict on one solution. `task` is a task file's line, or a spec module's source."""
    settings = Settings(**options)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(task, str):
            path = Path(folder, "spec.py")
            path.write_text("from crucible import CodeTask, Relation\n" + task)
        else:
            path = write_lines(Path(folder, "tasks.jsonl"), [task])
        [(task_id, sealed)] = read_tasks(path, settings).items()
    examination = Examination(
        kind="code",
        task=sealed.model_dump_json(),
        peers=[Artifact(task_id=task_id, content=c, family=f) for f, c in (peers or {}).items()],
        seed=seed,
        settings=settings,
    )
    artifact = Artifact(task_id=task_id, content=solution, family="own")
    [findings] = verifier_for("code").examine(examination, [artifact])
    run = Run(command="verify", kind="code", spec_hash="", sandbox=settings.confinement)
    return reach(run, 0, artifact, findings)


def catchers(verdict):
    return {finding.oracle for finding in verdict.findings if finding.catches}


def crucible(*arguments, **options):
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result
