"""Verify solutions from memory, again and again, on workers that stay warm."""

import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from crucible.api import confining
from crucible.core.errors import InputError
from crucible.core.examination import Effort, SandboxMode
from crucible.core.hashing import fresh_seed
from crucible.core.records import Artifact, Verdict
from crucible.core.runs import Run
from crucible.domains.code.spec.task_files import read_tasks
from crucible.domains.code.target.samples import TaskIndex, as_artifact
from crucible.execution.workers import SharedWorkers, worker_count
from crucible.io.files import Row
from crucible.llm.client import ModelClient
from crucible.verify.driver import Driver, by_task


class CodeChecker:
    """Verifies solutions to the tasks in one file, without storing anything.

    It is safe to share among threads, to fork and to pickle.
    """

    def __init__(
        self,
        tasks: str | os.PathLike[str],
        *,
        workers: int | None = None,
        sandbox: SandboxMode = "auto",
        time_limit: float = 3.0,
        memory_mb: int = 512,
        inputs: int = 700,
        python: str | os.PathLike[str] | None = None,
        effort: Effort = "normal",
    ) -> None:
        self._count = worker_count(workers)
        limits = {"time_limit": time_limit, "memory_mb": memory_mb, "inputs": inputs}
        self._settings = confining(
            [Path(tasks)], sandbox=sandbox, python=python, effort=effort, **limits
        )
        sealed = read_tasks(Path(tasks), self._settings)
        self._examinations = {
            name: task.examination(self._settings) for name, task in sealed.items()
        }
        self._index = TaskIndex({name: task.public for name, task in sealed.items()})
        self._pools: dict[int, SharedWorkers] = {}
        """By process id, since a forked copy can use neither threads nor workers of its parent."""

    def verify(
        self, task_ids: Sequence[str | int], solutions: Sequence[str], *, seed: int | None = None
    ) -> list[Verdict]:
        """A solution may be a function, its body or a chat reply. Each call draws fresh inputs."""
        if len(task_ids) != len(solutions):
            raise InputError(f"There are {len(solutions)} solutions and {len(task_ids)} task ids.")
        artifacts = list(map(self._artifact, range(len(solutions)), map(str, task_ids), solutions))
        run = Run(command="verify", kind="code", spec_hash="", sandbox=self._settings.confinement)
        seed = fresh_seed() if seed is None else seed
        groups = by_task(enumerate(artifacts), self._examinations.__getitem__, seed)
        return Driver(run, self._pool(), ModelClient({})).verdicts(groups)

    def _artifact(self, position: int, task_id: str, solution: str) -> Artifact:
        if not self._index.find(task_id):  # the caller's fault, which must not pass for a score
            raise InputError(f"There is no task {task_id!r}; {self._index.suggestion(task_id)}")
        row = Row(f"solution {position}", {"task_id": task_id, "solution": solution})
        return as_artifact(row, self._index)

    def _pool(self) -> SharedWorkers:
        if os.getpid() not in self._pools:
            pool = self._pools.setdefault(os.getpid(), SharedWorkers(self._count))
            weakref.finalize(self, pool.__exit__)
        return self._pools[os.getpid()]

    def close(self) -> None:
        """Stop the workers now, and not only when it is collected."""
        if pool := self._pools.pop(os.getpid(), None):
            pool.__exit__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}
