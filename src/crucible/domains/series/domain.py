"""The series domain's entry point."""

from crucible.domains.registry import Domain
from crucible.domains.series.arena import SeriesArena
from crucible.domains.series.charts import exhibit
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.oracles import SeriesVerifier

DOMAIN = Domain(config=SeriesConfig, verifier=SeriesVerifier, open=SeriesArena, exhibit=exhibit)
