"""The code domain's entry point."""

from crucible.core.checks import ORACLES, Checks
from crucible.domains.code.audit import CodeAudit
from crucible.domains.code.config import CodeConfig
from crucible.domains.code.oracles.evidence import MORE_TIME
from crucible.domains.code.oracles.stored_witness import check_witness
from crucible.domains.code.oracles.verifier import CodeVerifier, task_kind
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS
from crucible.domains.code.spec.validator import with_validator
from crucible.domains.registry import Domain

DOMAIN = Domain(
    config=CodeConfig,
    verifier=CodeVerifier,
    open=CodeAudit,
    sample_fields=lambda content: {"solution": content},
    verify_command="crucible verify code --tasks TASKS --samples samples.jsonl",
    input_form="one call of the function, with literal arguments",
    check_witness=check_witness,
    consult=with_validator,
    checks=Checks(ORACLES, (MORE_INPUTS, MORE_TIME), ("held_out",), task_kind),
)
