"""A coding task: the part that anyone may see, and the part that is sealed."""

from crucible.core.records import Record


class PublicTask(Record):
    task_id: str
    prompt: str
    entry_point: str
    tests: str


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
