"""The tabular domain's entry point."""

from crucible.core.checks import ORACLES, Checks
from crucible.domains.registry import Domain
from crucible.domains.tabular.arena import TabularArena
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.exhibit import exhibit
from crucible.domains.tabular.oracles import TabularVerifier

DOMAIN = Domain(
    config=TabularConfig,
    verifier=TabularVerifier,
    open=TabularArena,
    exhibit=exhibit,
    checks=Checks(ORACLES, essential=("property",)),
)
