"""The research domain's entry point."""

from crucible.core.checks import ORACLES, Checks
from crucible.domains.registry import Domain
from crucible.domains.research.arena import ResearchArena
from crucible.domains.research.config import ResearchConfig
from crucible.domains.research.exhibit import exhibit
from crucible.domains.research.oracles import ResearchVerifier, line_fields, task_kind

DOMAIN = Domain(
    config=ResearchConfig,
    verifier=ResearchVerifier,
    open=ResearchArena,
    exhibit=exhibit,
    line_fields=line_fields,
    checks=Checks(ORACLES, essential=("property",), task_kind=task_kind),
)
