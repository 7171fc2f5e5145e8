"""A coding task with its sealed part."""

from pydantic import Field

from crucible.core.examination import Examination, Settings
from crucible.core.records import Record
from crucible.domains.code.common.task import PublicTask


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
    declares: tuple[str, ...] = Field(default=(), exclude_if=lambda fields: not fields)
    """The kinds of check that its module gives it."""
    drafted: bool = Field(default=False, exclude_if=lambda drafted: not drafted)
    """Some of its obligations are unaccepted."""
    helper: tuple[int, ...] = Field(default=(), exclude_if=lambda path: not path)
    """The way to one of the task's helpers, if that is what is being checked."""

    def examination(self, settings: Settings) -> Examination:
        return Examination(
            kind="code", task=self.model_dump_json(), brief=self.public.brief, settings=settings
        )
