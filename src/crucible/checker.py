"""Verify solutions from memory, again and again, on workers that stay warm."""

import os
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from crucible.api import confining
from crucible.core.errors import InputError
from crucible.core.examination import Effort, Examination, SandboxMode
from crucible.core.hashing import fresh_seed
from crucible.core.records import Artifact, Verdict
from crucible.core.runs import Run
from crucible.domains.code.spec.task_files import read_tasks
from crucible.domains.code.target.samples import TaskIndex, as_artifact
from crucible.domains.patch.spec import task as patch_task
from crucible.domains.patch.target import predictions
from crucible.execution.workers import SharedWorkers, worker_count
from crucible.io.files import Row
from crucible.llm.client import ModelClient
from crucible.verify.driver import Driver, by_task


class _Checker:
    def __init__(self, examinations: Mapping[str, Examination], workers: int | None) -> None:
        self._examinations = examinations
        self._count = worker_count(workers)
        self._pools: dict[int, SharedWorkers] = {}
        """By process id, since a forked copy can use neither threads nor workers of its parent."""

    def _verdicts(
        self, task_ids: Sequence[str | int], texts: Sequence[str], seed: int | None
    ) -> list[Verdict]:
        if len(task_ids) != len(texts):
            raise InputError(f"There are {len(texts)} solutions and {len(task_ids)} task ids.")
        artifacts = list(map(self._artifact, range(len(texts)), map(str, task_ids), texts))
        first = next(iter(self._examinations.values()))
        run = Run(
            command="verify", kind=first.kind, spec_hash="", sandbox=first.settings.confinement
        )
        seed = fresh_seed() if seed is None else seed
        groups = by_task(enumerate(artifacts), self._examinations.__getitem__, seed)
        return Driver(run, self._pool(), ModelClient({})).verdicts(groups)

    def _artifact(self, position: int, task_id: str, text: str) -> Artifact:
        """An unknown task is the caller's fault, which must not pass for a score."""
        raise NotImplementedError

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


class CodeChecker(_Checker):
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
        limits = {"time_limit": time_limit, "memory_mb": memory_mb, "inputs": inputs}
        settings = confining([Path(tasks)], sandbox=sandbox, python=python, effort=effort, **limits)
        sealed = read_tasks(Path(tasks), settings)
        super().__init__(
            {name: task.examination(settings) for name, task in sealed.items()}, workers
        )
        self._index = TaskIndex({name: task.public for name, task in sealed.items()})

    def verify(
        self, task_ids: Sequence[str | int], solutions: Sequence[str], *, seed: int | None = None
    ) -> list[Verdict]:
        """A solution may be a function, its body or a chat reply. Each call draws fresh inputs."""
        return self._verdicts(task_ids, solutions, seed)

    def _artifact(self, position: int, task_id: str, text: str) -> Artifact:
        if not self._index.find(task_id):
            raise InputError(f"There is no task {task_id!r}; {self._index.suggestion(task_id)}")
        row = Row(f"solution {position}", {"task_id": task_id, "solution": text})
        return as_artifact(row, self._index)


class PatchChecker(_Checker):
    """Verifies patches for the SWE-bench rows in one file, without storing anything."""

    def __init__(
        self,
        tasks: str | os.PathLike[str],
        *,
        workers: int | None = None,
        sandbox: SandboxMode = "auto",
        memory_mb: int = 4096,
        python: str | os.PathLike[str] | None = None,
        effort: Effort = "normal",
    ) -> None:
        settings = confining([Path(tasks)], sandbox=sandbox, memory_mb=memory_mb, effort=effort)
        sealed = patch_task.read_tasks(Path(tasks), python=str(python) if python else None)
        super().__init__(
            {name: task.examination(settings) for name, task in sealed.items()}, workers
        )

    def verify(
        self, task_ids: Sequence[str | int], patches: Sequence[str], *, seed: int | None = None
    ) -> list[Verdict]:
        """A patch is a diff, or a chat reply that ends with one."""
        return self._verdicts(task_ids, patches, seed)

    def _artifact(self, position: int, task_id: str, text: str) -> Artifact:
        if task_id not in self._examinations:
            raise InputError(f"There is no task {task_id!r}.")
        row = Row(
            f"patch {position}", {"instance_id": task_id, "model_patch": predictions.diff_in(text)}
        )
        return predictions.as_artifact(row, self._examinations)
