"""The research domain's entry point."""

from crucible.core.checks import ORACLES, Checks
from crucible.domains.registry import Domain
from crucible.domains.research.audit import ResearchAudit
from crucible.domains.research.config import ResearchConfig
from crucible.domains.research.display import display, line_fields
from crucible.domains.research.oracles.verifier import ResearchVerifier, task_kind
from crucible.domains.research.oracles.witnesses import check_witness

DOMAIN = Domain(
    config=ResearchConfig,
    verifier=ResearchVerifier,
    open=ResearchAudit,
    display=display,
    line_fields=line_fields,
    check_witness=check_witness,
    checks=Checks(ORACLES, essential=("property",), task_kind=task_kind),
)
