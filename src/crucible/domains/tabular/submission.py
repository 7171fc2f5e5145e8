"""The target as it was submitted, and the false-positive rate that every patch must keep."""

from crucible.core.examination import Settings
from crucible.domains.detectors.networks import require_families
from crucible.domains.detectors.thresholds import shared_thresholds, threshold_for
from crucible.domains.tabular.config import TabularConfig
from crucible.domains.tabular.dataset import Dataset
from crucible.domains.tabular.detector import (
    FAMILIES,
    Detector,
    Model,
    Parameters,
    Part,
    scorer,
    train_family,
)
from crucible.domains.tabular.foreign import ForeignModel, foreign_of
from crucible.io.spelling import plain_value

# What a LightGBM file may say about its training. Its other settings can name files and hosts.
_PARAMETERS = {
    "num_iterations": 3000,
    "num_leaves": 4096,
    **dict.fromkeys(("learning_rate", "bagging_fraction", "feature_fraction"), 1),
    **dict.fromkeys(("max_depth", "min_data_in_leaf", "bagging_freq", "scale_pos_weight"), 10**6),
    **dict.fromkeys(("lambda_l1", "lambda_l2", "min_gain_to_split", "is_unbalance"), 10**6),
}


class Submission:
    def __init__(self, config: TabularConfig, data: Dataset, settings: Settings, seed: int) -> None:
        require_families(config.target.family, config.second_family)
        target, self._schema, self._settings = config.target, data.schema, settings
        self._honest = data.holdout.rows[~data.holdout.fraud]
        self.notes = [f"{name} is a text id, and no feature." for name in data.text_ids]
        self.caveats: list[str] = []
        self.own: Parameters | ForeignModel | None = None
        """How to train it again, if that is possible."""
        model: Model
        if target.family:
            self.own = FAMILIES.get(target.family)
            columns = tuple(data.schema.index)
            model = train_family(target.family, data.train, data.schema, columns, seed)
        else:
            model = foreign_of(target, plain_value(config.data.positive))
            self._inspect(ForeignModel(model, data.schema, settings), config)
        scores = scorer(model, data.schema, settings)(self._honest)
        threshold = target.threshold
        if threshold is None:
            threshold = threshold_for(scores, target.false_positive_rate or 0)
        self._rate = float((scores >= threshold).mean())
        self.detector = Detector(table=data.schema, parts=(Part(model=model, threshold=threshold),))

    def _inspect(self, model: ForeignModel, config: TabularConfig) -> None:
        self.notes += map(str, model.facts.get("notes", ()))
        if config.data.path:
            self.caveats.append(
                "The model may have seen these rows: give data.holdout to certify it."
            )
        if config.data.train and isinstance(stated := model.facts.get("lightgbm"), dict):
            self.own = {
                name: min(stated[name], most)
                for name, most in _PARAMETERS.items()
                if isinstance(stated.get(name), int | float)
            }
        elif config.data.train and model.facts.get("refit"):
            self.own = model

    def calibrate(self, models: list[Model]) -> Detector:
        """Together the models keep round 0's rate."""
        scores = [scorer(model, self._schema, self._settings)(self._honest) for model in models]
        thresholds = shared_thresholds(scores, self._rate)
        parts = (Part(model=m, threshold=t) for m, t in zip(models, thresholds, strict=True))
        return Detector(table=self._schema, parts=tuple(parts))
