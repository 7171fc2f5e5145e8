"""Score raw rows with an exported model, outside any run."""

import base64

import pandas as pd

from crucible.core.errors import InputError
from crucible.core.examination import Settings
from crucible.domains.detectors.hosting import Foreign
from crucible.domains.tabular.columns import Column, Matrix, Schema
from crucible.domains.tabular.detector import Detector, Model, Trees, model_inputs, scorer
from crucible.domains.tabular.foreign import ForeignModel
from crucible.domains.tabular.search import Score
from crucible.io.tables import find_column


class ExportedModel:
    """A row is flagged if its score is at least `threshold`."""

    parse_dates = True

    def __init__(self, text: str, settings: Settings) -> None:
        self._detector = Detector.model_validate_json(text)
        self.threshold = self._detector.threshold
        self._score = self._detector.scorer(settings, _confined)

    def score(self, rows: pd.DataFrame) -> Matrix:
        """Columns match by name, and further ones are ignored."""
        schema, theirs = self._detector.table, list(map(str, rows.columns))
        names = [find_column(name, theirs, "The table", "its header") for name in schema.index]
        try:
            return self._score(schema.encode(rows[names].set_axis(list(schema.index), axis=1)))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The table has text where the model needs a number: {error}."
            ) from None


def _confined(model: Model, schema: Schema, settings: Settings) -> Score:
    """The file may have come from anyone, so even our own trees load in the sandbox."""
    if not isinstance(model, Trees):
        return scorer(model, schema, settings)
    count, inputs = (
        len(model.columns) + len(model.features),
        model_inputs(schema, model.columns, model.features),
    )
    content = base64.b64encode(model.text.encode()).decode()
    numbered = Schema(tuple(Column(f"Column_{at}", "number") for at in range(count)))
    confined = ForeignModel(
        Foreign(form="lightgbm", name="in the file", content=content, positive="1"),
        numbered,
        settings,
    )
    return lambda rows: confined.score(inputs(rows))
