"""A detector as an attacker meets it: an anomaly that it catches, and its scores for any other."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from crucible.core.attacks import Attempt, Candidate, Claim, Origin, Response, SearchResult
from crucible.core.audit import SearchRequest
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.anomalies import Anomalies, extent, in_time
from crucible.domains.series.config import Harm
from crucible.domains.series.detector import Score
from crucible.domains.series.excerpts import as_texts, from_texts
from crucible.domains.series.harm import breach, duration
from crucible.domains.series.layout import Layout
from crucible.domains.series.search import Search

_UNREADABLE = (
    'it must be JSON such as {"start": 3, "excess": {"a channel": [0.5, 0.5]}}, within the rows'
)


def describe(layout: Layout, excess: Matrix) -> dict[str, object]:
    """An anomaly in the form in which a model reads and writes it."""
    first, end = map(int, extent(excess))
    columns = zip(layout.channels, excess[first:end].T, strict=True)
    return {
        "start": first,
        "excess": {name: each.round(4).tolist() for name, each in columns if each.any()},
    }


def excess_of(layout: Layout, text: str) -> Matrix | None:
    excess = np.zeros((layout.room, len(layout.channels)))
    with suppress(ValueError, TypeError, KeyError, OverflowError):
        fields = json.loads(text)
        for name, added in dict(fields["excess"]).items():
            start = range(layout.room).index(int(fields["start"]))
            excess[start:, layout.channels.index(name)] = np.pad(
                added, (0, layout.room - start - len(added))
            )
        return excess if 1e-9 < np.abs(excess).max() < 1e9 else None
    return None


class SeriesSurface:
    def __init__(
        self,
        layout: Layout,
        harm: Harm,
        score: Score,
        threshold: float,
        anomalies: Anomalies,
        places: Mapping[Origin, int],
        caught: Sequence[Origin],
    ) -> None:
        self._layout, self._harm, self._score, self._threshold = layout, harm, score, threshold
        self._anomalies, self._places, self.origins = anomalies, places, caught
        self.rules = (
            "The start is an anomaly in a time series, which a detector catches: its excess over "
            "the clean series in standard deviations, row by row from row `start`. Reshape it so "
            f"that the detector stays quiet. Keep {harm.keep:.0%} of its total excess, in the same "
            f"direction, within {harm.stretch} times its length and rows 0 to {layout.room - 1}. "
            "`artifact` is JSON with `start` and `excess`, like the start. `witnesses` stays empty."
        )

    def _at(self, origins: Sequence[Origin]) -> Anomalies:
        return self._anomalies.take(np.array([self._places[f] for f in origins], dtype=np.int64))

    def _texts(self, origins: Sequence[Origin], excess: Sequence[Matrix]) -> list[str]:
        if not origins:
            return []
        disturbed = self._layout.disturbed(self._at(origins).clean, np.array(excess))
        return as_texts(self._layout, self._score, self._threshold, disturbed)

    def brief(self, origin: Origin) -> str:
        original = self._at([origin]).excess[0]
        return (
            f"Its total excess is {np.abs(original).sum():.2f}, over {duration(original)} rows. "
            f"The channels are {', '.join(self._layout.channels)}."
        )

    def read(self, origin: Origin, proposal: Candidate) -> Candidate:
        """One that breaks the rules stays in the model's own words, to be shown to it again."""
        excess = excess_of(self._layout, proposal.content)
        if excess is None or breach(self._harm, self._at([origin]).excess[0], excess):
            return proposal
        return proposal.model_copy(update={"content": self._texts([origin], [excess])[0]})

    def _excess(self, anomaly: Anomalies, text: str) -> Matrix | str:
        """Worked out from the artifact itself, whatever red says that it did."""
        layout = self._layout
        try:
            stretch, _ = from_texts(layout, [text])
        except (ValueError, KeyError):
            written = excess_of(layout, text)
            return (
                written is not None and breach(self._harm, anomaly.excess[0], written)
            ) or _UNREADABLE
        change = ((stretch.values - anomaly.clean.values) / layout.spread)[0]
        before, excess, after = np.split(change, [layout.history, layout.history + layout.room])
        if before.any() or after.any() or (stretch.times != anomaly.clean.times).any():
            return "it changes rows that are not the attacker's"
        return breach(self._harm, anomaly.excess[0], excess) or excess

    def query(self, claims: Sequence[Claim]) -> list[Response]:
        read = [self._excess(self._at([origin]), candidate.content) for origin, candidate in claims]
        valid = {at: excess for at, excess in enumerate(read) if not isinstance(excess, str)}
        excess = np.array([*valid.values()]).reshape(len(valid), *self._anomalies.excess.shape[1:])
        scores = self._score(
            self._layout.disturbed(self._at([claims[at][0] for at in valid]).clean, excess)
        )
        counted = dict(
            zip(valid, np.where(in_time(self._layout, excess), scores, -np.inf), strict=True)
        )
        return [
            Response(beaten=False, breaks_constraints=True, note=f"{fault}.")
            if isinstance(fault, str)
            else Response(
                beaten=bool(counted[at].max() < self._threshold),
                note=f"It scores {counted[at].max():.3g} at row {counted[at].argmax()}, "
                f"and alarms from {self._threshold:.3g}.",
            )
            for at, fault in enumerate(read)
        ]

    def search(self, attempts: Sequence[Attempt], request: SearchRequest) -> list[SearchResult]:
        rng, hauls = np.random.default_rng(request.seed), {}
        for tactic in dict.fromkeys(attempt.tactic for attempt in attempts):
            own = [attempt for attempt in attempts if attempt.tactic == tactic]
            anomalies = self._at([attempt.origin for attempt in own])
            tries = Search(self._layout, self._harm, self._score, anomalies).run(tactic, rng)
            quiet = [
                (at, shape)
                for at, peaks in enumerate(tries.peaks)
                for shape in peaks.argsort()[: request.wanted]
                if peaks[shape] < self._threshold
            ]
            texts = self._texts(
                [own[at].origin for at, _ in quiet], [tries.excess[k] for k in quiet]
            )
            found: list[list[Candidate]] = [[] for _ in own]
            for (at, shape), text in zip(quiet, texts, strict=True):
                found[at].append(Candidate(content=text, variant=tries.variants[shape]))
            for attempt, candidates in zip(own, found, strict=True):
                queries = {candidates[0].variant if candidates else "no evasion": tries.queries}
                hauls[attempt] = SearchResult(
                    candidates=tuple(dict.fromkeys(candidates)), queries=queries
                )
        return [hauls[attempt] for attempt in attempts]

    def follow(self, claims: Sequence[Claim], seed: int) -> list[SearchResult]:
        """The model's shape, drawn out to the longest allowed and scaled to the harm to be kept."""
        return [self._refitted(*claim) for claim in claims]

    def _refitted(self, origin: Origin, proposal: Candidate) -> SearchResult:
        original = self._at([origin]).excess[0]
        if (written := excess_of(self._layout, proposal.content)) is None:
            return SearchResult()
        (first, end), length = extent(written), self._harm.stretch * duration(original)
        shape = np.abs(written[first + np.arange(length) * (end - first) // length])
        excess, start = np.zeros_like(original), min(int(first), self._layout.room - length)
        harm = self._harm.keep * np.abs(original).sum() * (-1 if original.sum() < 0 else 1)
        excess[start : start + length] = harm * shape / shape.sum()
        candidate = proposal.model_copy(update={"content": self._texts([origin], [excess])[0]})
        beaten = self.query([(origin, candidate)])[0].beaten
        return SearchResult(candidates=(candidate,) * beaten, queries={proposal.variant: 1})
