"""The patch domain's entry point."""

from crucible.core.config import RunConfig
from crucible.domains.patch.display import display
from crucible.domains.patch.oracles.verifier import PatchVerifier, check_witness
from crucible.domains.registry import Domain

DOMAIN = Domain(
    config=RunConfig,
    verifier=PatchVerifier,
    open=None,
    display=display,
    sample_fields=lambda content: {"model_patch": content},
    check_witness=check_witness,
)
