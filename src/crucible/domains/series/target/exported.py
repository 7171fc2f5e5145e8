"""Score a series with an exported detector, outside any run."""

import numpy as np
import pandas as pd

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.detectors.common import Matrix
from crucible.domains.series.common.reading import read_series
from crucible.domains.series.target.detector import SeriesDetector, score_throughout
from crucible.io.tables import find_column


class ExportedDetector:
    """A row alarms if its score is at least `threshold`."""

    parse_dates = False

    def __init__(self, text: str, settings: Settings) -> None:
        stored = SeriesDetector.model_validate_json(text)
        self._layout = stored.layout
        self._detector = stored.load(settings)
        self.threshold = self._detector.threshold

    def score(self, rows: pd.DataFrame) -> Matrix:
        """In the table's order. It is NaN for the earliest rows, and for any with an empty cell."""
        layout = self._layout
        read = read_series(rows, "The table", layout.columns)
        if len(read.times) <= layout.history:
            problem = f"the detector looks back on {layout.history} rows"
            raise InputError(f"The table is too short: {problem}.")
        scores = score_throughout(self._detector.score, layout, read.times, read.values)
        scores = scores[read.places]
        return np.where((read.places < 0) | (scores == -np.inf), np.nan, scores)

    def _identifying(self, rows: pd.DataFrame) -> list[str]:
        grouping = self._layout.grouping
        names = [self._layout.time, *([grouping.column] if grouping else [])]
        return [find_column(name, rows.columns, "The table", "its header") for name in names]
