"""The part of a coding task that anyone may see."""

from crucible.core.records import Record


class PublicTask(Record):
    task_id: str
    prompt: str
    entry_point: str
    tests: str

    @property
    def brief(self) -> str:
        """The task in words for a model."""
        tests = f"\nIts visible tests:\n{self.tests.strip()}" if self.tests.strip() else ""
        return f"{self.prompt.strip()}\nThe function is named {self.entry_point}.{tests}"


class SpecProblem(Exception):
    """The task's own code is broken, so nothing can be judged by it."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line
