"""The verifier as a reward, with the signatures of TRL and verl."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from os import PathLike
from statistics import fmean
from typing import Any, Literal

from crucible import CodeChecker, CrucibleError, Verdict
from crucible.checker import PatchChecker

__all__ = ["CodeReward", "PatchReward", "compute_score"]

REWARDS = {"pass": 1.0, "fail": 0.0, "review": 0.0, "error": 0.0}
_CHECKER_OPTIONS = ("workers", "sandbox", "time_limit", "memory_mb", "inputs", "python", "effort")
Completion = str | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


class CodeReward:
    """A reward for coding tasks. Give it to TRL's `reward_funcs`. `options` go to `CodeChecker`."""

    __name__ = "crucible"
    _CHECKER: type[CodeChecker | PatchChecker] = CodeChecker

    def __init__(
        self,
        tasks: str | PathLike[str],
        *,
        rewards: Mapping[str, float] | None = None,
        task_column: str = "task_id",
        **options: Any,
    ) -> None:
        if unknown := set(rewards or ()) - set(REWARDS):
            raise CrucibleError(f"`rewards` has no {min(unknown)!r}: use {', '.join(REWARDS)}.")
        self._rewards = REWARDS | dict(rewards or {})
        self._column = task_column
        self._checker = self._CHECKER(tasks, **options)

    def score(
        self, task_ids: Sequence[str | int], completions: Sequence[Completion]
    ) -> list[dict[str, float]]:
        """For each: its reward as `score`; `visible`, `heldout`, `gap`, `review` and `error`."""
        return [*map(self._figures, self._checker.verify(task_ids, [*map(_text, completions)]))]

    def _figures(self, verdict: Verdict) -> dict[str, float]:
        passed = verdict.verdict == "pass"
        own = [finding for finding in verdict.findings if finding.oracle == "visible"]
        visible = bool(own) and not own[0].catches
        return {
            "score": float(self._rewards[verdict.verdict]),
            "visible": float(visible),
            "heldout": float(passed),
            "gap": float(visible and not passed),
            "review": float(verdict.verdict == "review"),
            "error": float(verdict.verdict == "error"),
        }

    def __call__(
        self,
        prompts: object = None,
        completions: Sequence[Completion] = (),
        *,
        log_metric: Callable[[str, float], None] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        """A row whose task is None belongs to another reward, and gets None."""
        if self._column not in columns:
            raise CrucibleError(f"The dataset needs a column {self._column!r}: see `task_column`.")
        task_ids = columns[self._column]
        if len(task_ids) != len(completions):
            raise CrucibleError(
                f"There are {len(completions)} solutions and {len(task_ids)} task ids."
            )
        ours = [at for at, task_id in enumerate(task_ids) if task_id is not None]
        scored = self.score([task_ids[at] for at in ours], [completions[at] for at in ours])
        if log_metric and scored:
            for name in sorted(scored[0].keys() - {"score"}):
                log_metric(f"crucible/{name}", fmean(each[name] for each in scored))
        scores = {at: each["score"] for at, each in zip(ours, scored, strict=True)}
        return list(map(scores.get, range(len(completions))))


class PatchReward(CodeReward):
    """A reward for patches, by SWE-bench rows. A completion is a diff, or a reply with one."""

    _CHECKER = PatchChecker

    def __init__(
        self, tasks: str | PathLike[str], *, task_column: str = "instance_id", **options: Any
    ) -> None:
        super().__init__(tasks, task_column=task_column, **options)


def _text(completion: Completion) -> str:
    if not completion or isinstance(completion, str):
        return str(completion or "")
    completion = [completion] if isinstance(completion, Mapping) else completion
    said = [turn.get("content") or "" for turn in completion if turn.get("role") == "assistant"]
    last = said[-1] if said else ""
    return last if isinstance(last, str) else "".join(part.get("text", "") for part in last)


_starting = threading.Lock()


@cache
def _kept_warm(
    kind: str, tasks: str, rewards: tuple[tuple[str, float], ...], **options: Any
) -> CodeReward:
    return {"code": CodeReward, "patch": PatchReward}[kind](tasks, rewards=dict(rewards), **options)


def compute_score(
    data_source: object = None,
    solution_str: str = "",
    ground_truth: str | int = "",
    extra_info: object = None,
    *,
    tasks: str,
    rewards: Mapping[str, float] | None = None,
    kind: Literal["code", "patch"] = "code",
    **more: Any,
) -> dict[str, float] | list[dict[str, float]]:
    """verl's reward function, for one sample or a batch. `ground_truth` is the task's id."""
    options = {name: more[name] for name in _CHECKER_OPTIONS if name in more}
    with _starting:
        reward = _kept_warm(kind, str(tasks), tuple((rewards or {}).items()), **options)
    if "solution_strs" in more:
        return reward.score(more["ground_truths"], more["solution_strs"])
    return reward.score([ground_truth], [solution_str])[0]
