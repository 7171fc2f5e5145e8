"""The part of a coding task that anyone may see."""

from typing import Any

from pydantic import Field

from crucible.core.records import Record


def optional(default: Any) -> Any:
    """A field that is not written out at its default, so that older tasks keep their hashes."""
    return Field(default=default, exclude_if=lambda value: value == default)


class StatedCase(Record):
    """An input and its answer, each as the text of Python literals."""

    arguments: tuple[str, ...]
    """A program has one: all that it reads."""
    answer: str | None = None


class PublicTask(Record):
    task_id: str
    prompt: str
    entry_point: str
    """A function, a class, or a method of `owner`. A program has none."""
    tests: str
    owner: str = optional("")
    """The class whose method the entry point is, such as `Solution`."""
    setup: str = optional("")
    """Code that runs before every solution, such as the imports that a benchmark grants."""
    cases: tuple[StatedCase, ...] = optional(())
    """Visible tests that are given as data. As in JSON, a tuple may stand for a list."""
    reads_stdin: bool = optional(False)

    @property
    def callee(self) -> str:
        return f"{self.owner}().{self.entry_point}" if self.owner else self.entry_point

    @property
    def brief(self) -> str:
        """The task in words for a model."""
        shown = (f"{', '.join(case.arguments)} -> {case.answer}" for case in self.cases)
        tests = "\n".join([self.tests.strip(), *shown]).strip()
        form = "It is a program that reads standard input and prints its answer."
        if not self.reads_stdin:
            form = f"The function is named {self.callee}."
        return f"{self.prompt.strip()}\n{form}" + (tests and f"\nIts visible tests:\n{tests}")


class SpecProblem(Exception):
    """The task's own code is broken, so nothing can be judged by it."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


class CannotRun(SpecProblem):
    """The task may be sound, and need what Crucible does not give. The text names the way out."""
