"""The code domain's entry point."""

from crucible.domains.code.arena import CodeArena
from crucible.domains.code.config import CodeConfig
from crucible.domains.code.verifier import CodeVerifier
from crucible.domains.registry import Domain

DOMAIN = Domain(
    config=CodeConfig,
    verifier=CodeVerifier,
    open=CodeArena,
    sample_fields=lambda content: {"solution": content},
    verify_command="crucible verify code --tasks TASKS --samples samples.jsonl",
)
