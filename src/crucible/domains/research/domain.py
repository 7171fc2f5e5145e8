"""The research domain's entry point."""

from crucible.domains.registry import Domain
from crucible.domains.research.arena import ResearchArena
from crucible.domains.research.config import ResearchConfig
from crucible.domains.research.exhibit import exhibit
from crucible.domains.research.oracles import ResearchVerifier, line_fields

DOMAIN = Domain(
    config=ResearchConfig,
    verifier=ResearchVerifier,
    open=ResearchArena,
    exhibit=exhibit,
    line_fields=line_fields,
)
