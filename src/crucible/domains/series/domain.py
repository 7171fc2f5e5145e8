"""The series domain's entry point."""

from crucible.core.checks import ORACLES, Checks
from crucible.domains.registry import Domain
from crucible.domains.series.arena import SeriesArena
from crucible.domains.series.charts import exhibit
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.oracles import SeriesVerifier

DOMAIN = Domain(
    config=SeriesConfig,
    verifier=SeriesVerifier,
    open=SeriesArena,
    exhibit=exhibit,
    checks=Checks(ORACLES, essential=("held_out", "property")),
)
