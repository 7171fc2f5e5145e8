"""The lines that `export attacks` writes."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from crucible.core.attacks import Attack, Engine
from crucible.domains.tabular.columns import Matrix
from crucible.domains.tabular.red.surface import in_words
from crucible.domains.tabular.search import Score
from crucible.domains.tabular.threat import Threat


class Tried(NamedTuple):
    original: Matrix
    attack: Matrix
    success: bool
    engine: str
    queries: int


def by_models(threat: Threat, attacks: Sequence[Attack]) -> Iterator[Tried]:
    for attack in attacks:
        if attack.claim and attack.engine is not Engine.SEARCH and not attack.on_stand_in:
            texts = (attack.attempt.origin.start, attack.claim.content)
            original, edited = threat.schema.matrix([json.loads(text) for text in texts])
            queries = sum(attack.queries.values())
            yield Tried(original, edited, attack.confirmed, attack.engine, queries)


def as_lines(threat: Threat, score: Score, number: int, tried: Sequence[Tried]) -> Iterator[str]:
    scores = score(np.array([each.attack for each in tried])).tolist() if tried else []
    for each, value in zip(tried, scores, strict=True):
        line = {
            "round": number,
            "original": threat.schema.row(each.original),
            "attack": threat.schema.row(each.attack),
            "success": bool(each.success),
            "engine": each.engine,
            "tactic": in_words(threat, each.original, each.attack),
            "queries": int(each.queries),
            "score": value,
        }
        yield json.dumps(line) + "\n"
