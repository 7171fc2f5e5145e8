"""An assertion for test suites."""

from os import PathLike
from pathlib import Path

from crucible import CodeChecker, Verdict
from crucible.io.files import read_text
from crucible.reporting.verdict_files import in_words

__all__ = ["assert_passes"]


def assert_passes(
    tasks: str | PathLike[str] | CodeChecker,
    task_id: str | int,
    solution: str | PathLike[str],
    *,
    seed: int | None = None,
) -> Verdict:
    """Fail with the witness unless the verdict is `pass`. `solution` is source text or a `Path`."""
    __tracebackhide__ = True
    if not isinstance(tasks, CodeChecker):
        with CodeChecker(tasks) as checker:
            return assert_passes(checker, task_id, solution, seed=seed)
    source = solution if isinstance(solution, str) else read_text(Path(solution))
    [verdict] = tasks.verify([task_id], [source], seed=seed)
    if verdict.verdict != "pass":
        raise AssertionError(in_words(verdict))
    return verdict
