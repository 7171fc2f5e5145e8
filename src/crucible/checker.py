"""Verify solutions from memory, again and again, on workers that stay warm."""

import os
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Self

from crucible.api import confining
from crucible.core.config import Budget
from crucible.core.errors import InputError
from crucible.core.examination import Batch, Placed, SandboxMode
from crucible.core.hashing import derive_seed, fresh_seed
from crucible.core.records import Verdict
from crucible.core.runs import Run
from crucible.domains.code.oracles.verifier import CodeVerifier
from crucible.domains.code.spec.task_files import read_tasks
from crucible.domains.code.target.samples import TaskIndex, as_artifact
from crucible.execution.workers import SharedWorkers, default_count
from crucible.io.files import Row
from crucible.llm.client import ModelClient, Unstored
from crucible.verify.driver import examine_all, reach, unreadable


class CodeChecker:
    """Safe to share among threads, to fork and to pickle. It stores nothing."""

    def __init__(
        self,
        tasks: str | os.PathLike[str],
        *,
        workers: int | None = None,
        sandbox: SandboxMode = "auto",
        time_limit: float = 3.0,
        memory_mb: int = 512,
        inputs: int = 700,
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError("workers must be at least 1.")
        limits = {"time_limit": time_limit, "memory_mb": memory_mb, "inputs": inputs}
        self._settings = confining([Path(tasks)], sandbox=sandbox, **limits)
        sealed = read_tasks(Path(tasks), self._settings)
        self._examinations = {
            name: task.examination(self._settings) for name, task in sealed.items()
        }
        self._index = TaskIndex({name: task.public for name, task in sealed.items()})
        self._count = workers or default_count()
        self._crews: dict[int, tuple[ThreadPoolExecutor, SharedWorkers]] = {}
        """By process id, since a forked copy can use neither threads nor workers of its parent."""

    def verify(
        self, task_ids: Sequence[str | int], solutions: Sequence[str], *, seed: int | None = None
    ) -> list[Verdict]:
        """A solution may be a function, its body or a chat reply. Each call draws fresh inputs."""
        if len(task_ids) != len(solutions):
            raise InputError(f"There are {len(solutions)} solutions and {len(task_ids)} task ids.")
        run = Run(command="verify", kind="code", spec_hash="", sandbox=self._settings.confinement)
        verdicts, by_task = dict[int, Verdict](), dict[str, list[Placed]]()
        for at, (name, solution) in enumerate(zip(map(str, task_ids), solutions, strict=True)):
            if not self._index.find(name):  # the caller's fault, which must not pass for a score
                raise InputError(f"There is no task {name!r}; {self._index.suggestion(name)}")
            row = Row(f"solution {at}", {"task_id": name, "solution": solution})
            if (artifact := as_artifact(row, self._index)).problem:
                verdicts[at] = reach(run, at, artifact, unreadable(artifact))
            else:
                by_task.setdefault(artifact.task_id, []).append((at, artifact))
        drawn, size, batches = fresh_seed() if seed is None else seed, CodeVerifier.batch_size, []
        for name, lot in by_task.items():
            examination = self._examinations[name].model_copy(
                update={"seed": derive_seed(drawn, name)}
            )
            batches += [Batch(examination, lot[i : i + size]) for i in range(0, len(lot), size)]
        threads, workers = self._crew()
        for decided in threads.map(partial(_decide, run, workers), batches):
            verdicts |= decided
        return [verdicts[at] for at in range(len(solutions))]

    def _crew(self) -> tuple[ThreadPoolExecutor, SharedWorkers]:
        if (pid := os.getpid()) not in self._crews:
            weakref.finalize(self, (workers := SharedWorkers()).__exit__)
            self._crews.setdefault(pid, (ThreadPoolExecutor(self._count), workers))
        return self._crews[pid]

    def close(self) -> None:
        """Stop the workers now, and not only when it is collected."""
        if crew := self._crews.pop(os.getpid(), None):
            crew[0].shutdown()
            crew[1].__exit__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_crews": {}}


def _decide(run: Run, workers: SharedWorkers, batch: Batch) -> dict[int, Verdict]:
    return {
        at: reach(run, at, artifact, findings)
        for done, found in examine_all(workers, ModelClient({}, Budget(), Unstored()), [batch])
        for (at, artifact), findings in zip(done.placed, found, strict=True)
    }
