"""A coding task with its sealed part."""

from crucible.core.examination import Examination, Settings
from crucible.core.records import Record
from crucible.domains.code.common.task import PublicTask, StatedCase, optional


class SealedTask(Record):
    public: PublicTask
    reference: str = ""
    contract: str = ""
    atol: float = 0.0
    base_inputs: str = "[]"
    plus_inputs: str = "[]"
    """Both are JSON, kept as text because their integers may be of any length."""
    module: str = ""
    """The source of the spec module that declares the task, in place of the fields above."""
    layout: str = "{}"
    """The fields of its line in the task file, as JSON, for writing it out again."""
    declares: tuple[str, ...] = optional(())
    """The kinds of check that its module gives it."""
    drafted: bool = optional(False)
    """Some of its obligations are unaccepted."""
    helper: tuple[int, ...] = optional(())
    """The way to one of the task's helpers, if that is what is being checked."""
    hidden_test: str = optional("")
    hidden_cases: tuple[StatedCase, ...] = optional(())
    checker: str = optional("")
    """Source that defines `checker(result, *args)`, where several answers are right."""
    validator: str = optional("")
    """Source that defines `valid(*args)`, drafted by a model. It can only excuse an input."""
    script: str = optional("")
    """The scenario that is being checked, if it is more than a call of the entry point."""
    raises: tuple[str, ...] = optional(())
    """The exceptions that its tests expect, and that therefore count as answers."""

    def examination(self, settings: Settings) -> Examination:
        return Examination(
            kind="code", task=self.model_dump_json(), brief=self.public.brief, settings=settings
        )
