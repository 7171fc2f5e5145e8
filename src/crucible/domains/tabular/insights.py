"""What is wrong with a model and its data, in plain words and with example rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from crucible.core.assessment import Insight
from crucible.core.rates import Rate, wilson
from crucible.domains.tabular.columns import Column, Mask, Matrix, Schema
from crucible.domains.tabular.dataset import Dataset, Labelled
from crucible.domains.tabular.search import Indices, Score

SAMPLE, BINS, EXAMPLES = 50_000, 12, 3
ID_AUC, LEAK_AUC, SHORTCUT_FALL, SHORTCUT_RELIANCE = 0.6, 0.98, 0.1, 0.25
SLICE_ROWS, SLICES = 20, 3


class Profile:
    """One column in bins, with the share of fraud in each."""

    def __init__(self, column: Column, values: Matrix, fraud: Mask) -> None:
        self.column, seen = column, np.unique(values[np.isfinite(values)])
        self._exact = column.kind == "category" or len(seen) <= BINS
        quantiles = np.linspace(0, 1, BINS + 1)[:-1]
        self._edges = (
            seen if self._exact else np.unique(np.nanquantile(values, quantiles, method="lower"))
        )
        bins, size = self.bins(values), len(self._edges) + 1
        self.frauds = np.bincount(bins, fraud, size)
        self._shares = (self.frauds + 5 * fraud.mean()) / (np.bincount(bins, minlength=size) + 5)

    def bins(self, values: Matrix) -> Indices:
        found = np.maximum(0, np.searchsorted(self._edges, values, "right") - 1)
        return np.where(np.isnan(values), len(self._edges), found)

    def auc(self, values: Matrix, fraud: Mask) -> float:
        """How well the column alone tells other rows apart."""
        return auc(fraud, self._shares[self.bins(values)])

    def describe(self, at: int) -> str:
        if at == len(self._edges):
            return f"{self.column.name} is missing"
        low, *high = (_short(self.column.value(edge)) for edge in self._edges[at : at + 2].tolist())
        if self._exact:
            return f"{self.column.name} is {low}"
        return f"{self.column.name} is {f'from {low} to {high[0]}' if high else f'{low} or more'}"


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def auc(fraud: Mask, scores: Matrix) -> float:
    return float(roc_auc_score(fraud, scores)) if 0 < fraud.sum() < len(fraud) else 0.5


class Power(NamedTuple):
    auc: float
    """Of the column alone, learned on half of the rows and measured on the others."""
    is_id: bool

    @property
    def leaks(self) -> bool:
        return self.auc > (ID_AUC if self.is_id else LEAK_AUC)


def power(column: Column, values: Matrix, fraud: Mask) -> Power:
    half = np.where(fraud, fraud.cumsum(), (~fraud).cumsum()) % 2 == 0
    is_id = column.kind == "integer" and len(np.unique(values)) > 0.98 * len(values)
    return Power(Profile(column, values[half], fraud[half]).auc(values[~half], fraud[~half]), is_id)


def _examples(schema: Schema, rows: Matrix) -> tuple[dict[str, object], ...]:
    return tuple(map(schema.row, rows[:EXAMPLES]))


def leaks(data: Dataset) -> Iterator[Insight]:
    rng, schema = np.random.default_rng(0), data.schema
    (rows, fraud), fresh = data.train.sample(SAMPLE, rng), data.holdout.sample(SAMPLE, rng)
    suspects = [(column, rows[:, at], fraud) for at, column in enumerate(schema.columns)]
    suspects += [
        (Column(n, "integer"), ids.rows[:, 0], ids.fraud) for n, ids in data.text_ids.items()
    ]
    for column, values, labels in suspects:
        found = power(column, values, labels)
        found = found._replace(is_id=found.is_id or column.name in data.text_ids)
        # What stops predicting on fresh rows is a shortcut instead.
        if found.leaks and (
            found.is_id
            or power(column, fresh.rows[:, schema.index[column.name]], fresh.fraud).leaks
        ):
            what = "looks like a row id, yet it" if found.is_id else "alone"
            yield Insight(
                kind="leakage",
                subject=column.name,
                text=f"{column.name} {what} predicts the label, with an AUC of {found.auc:.2f}. "
                "It will not in use: add it to data.ignore, and train without it.",
                examples=_examples(schema, rows[fraud]),
            )


def about_model(data: Dataset, score: Score, threshold: float, gap: Rate) -> Iterator[Insight]:
    rng, schema = np.random.default_rng(0), data.schema
    seen, fresh = data.train.sample(SAMPLE, rng), data.holdout.sample(SAMPLE, rng)
    scores = score(fresh.rows)
    frauds, missed = fresh.rows[fresh.fraud], scores[fresh.fraud] < threshold
    if (area := auc(fresh.fraud, scores)) < 0.5:
        text = f"Its AUC is {area:.2f}, under 0.5: its classes may be swapped. Check data.positive."
        yield Insight(kind="inverted", text=text, examples=_examples(schema, frauds[missed]))
    if gap.value and gap.low and gap.low > 0:
        text = f"Its recall is {gap.value * 100:.0f} points lower held out than in its validation."
        yield Insight(kind="gap", text=text, examples=_examples(schema, frauds[missed]))
    profiles = [Profile(c, seen.rows[:, at], seen.fraud) for at, c in enumerate(schema.columns)]
    for at, profile in enumerate(profiles):
        if said := _shortcut(profile, at, seen, fresh, lambda rows: score(rows) >= threshold):
            typical = profile.bins(frauds[:, at]) == profile.frauds.argmax()
            examples = _examples(schema, frauds[missed & ~typical])
            yield Insight(
                kind="shortcut", subject=profile.column.name, text=said, examples=examples
            )
    yield from _worst_slices(schema, profiles, frauds, missed)


def _worst_slices(
    schema: Schema, profiles: list[Profile], frauds: Matrix, missed: Mask
) -> list[Insight]:
    """At most one for each column, ranked by the lower bound of the share that is missed."""
    ranked = []
    for at, profile in enumerate(profiles):
        bins = profile.bins(frauds[:, at])
        sizes, misses = np.bincount(bins), np.bincount(bins, missed).astype(int)
        large = np.flatnonzero(sizes >= SLICE_ROWS).tolist()
        bounds = [(wilson(misses[b] / sizes[b], sizes[b])[0], b) for b in large]
        least, worst = max(bounds, default=(0, 0))
        if least > missed.mean():
            text = (
                f"Where {profile.describe(worst)}, it misses {misses[worst]} of {sizes[worst]} "
                f"frauds, against {missed.mean():.0%} overall."
            )
            examples = _examples(schema, frauds[missed & (bins == worst)])
            found = Insight(kind="slice", subject=profile.column.name, text=text, examples=examples)
            ranked.append((least, found))
    return [found for _, found in sorted(ranked, key=lambda pair: -pair[0])[:SLICES]]


def _shortcut(
    profile: Profile, at: int, seen: Labelled, fresh: Labelled, flags: Callable[[Matrix], Mask]
) -> str | None:
    then = power(profile.column, seen.rows[:, at], seen.fraud).auc
    if then - (now := profile.auc(fresh.rows[:, at], fresh.fraud)) < SHORTCUT_FALL:
        return None
    frauds = seen.rows[seen.fraud][:2000]
    swapped = frauds.copy()
    swapped[:, at] = np.resize(seen.rows[~seen.fraud, at], len(frauds))
    caught, still = flags(frauds).mean(), flags(swapped).mean()
    if caught - still < SHORTCUT_RELIANCE * caught or not caught:
        return None
    top = int(profile.frauds.argmax())
    later = (profile.bins(fresh.rows[fresh.fraud, at]) == top).mean()
    return (
        f"It leans on {profile.column.name}: with honest rows' values there, its training "
        f"recall falls from {caught:.0%} to {still:.0%}. That fails on fresh rows (AUC {then:.2f}, "
        f"now {now:.2f}): {profile.describe(top)} in {profile.frauds[top] / seen.fraud.sum():.0%} "
        f"of training fraud, and in {later:.0%} of held-out fraud."
    )
