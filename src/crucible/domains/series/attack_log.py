"""The lines of `export attacks`, with stretches in the file's own names and units."""

import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from crucible.core.attacks import Attack, Engine, Origin
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.anomalies import Anomalies
from crucible.domains.series.excerpts import from_texts
from crucible.domains.series.layout import Layout
from crucible.domains.series.siege import Siege
from crucible.domains.series.times import in_words


def _line(layout: Layout, anomalies: Anomalies, at: int, attack: Matrix, **facts: object) -> str:
    def named(values: Matrix) -> dict[str, object]:
        return dict(zip(layout.channels, values[layout.history :].T.tolist(), strict=True))

    times = [in_words(time) for time in anomalies.clean.times[at, layout.history :]]
    one = anomalies.take(np.array([at]))
    original = layout.disturbed(one.clean, one.excess).values[0]
    stretches = {
        "clean": named(one.clean.values[0]),
        "original": named(original),
        "attack": named(attack),
    }
    return json.dumps({**facts, "kind": anomalies.kinds[at], "times": times, **stretches}) + "\n"


def attack_lines(layout: Layout, number: int, anomalies: Anomalies, siege: Siege) -> Iterator[str]:
    attacked = layout.disturbed(anomalies.clean, siege.attacks).values
    for at in map(int, np.flatnonzero(siege.caught)):
        yield _line(
            layout,
            anomalies,
            at,
            attacked[at],
            round=number,
            success=bool(siege.evaded[at]),
            engine="search",
            tactic=siege.tactics[at],
            queries=int(siege.queries[at]),
        )


def model_lines(
    layout: Layout,
    number: int,
    anomalies: Anomalies,
    places: Mapping[Origin, int],
    attacks: Sequence[Attack],
) -> Iterator[str]:
    for attack in attacks:
        if attack.engine is not Engine.SEARCH and attack.claim and not attack.on_stand_in:
            values = from_texts(layout, [attack.claim.content])[0].values[0]
            yield _line(
                layout,
                anomalies,
                places[attack.attempt.origin],
                values,
                round=number,
                success=attack.confirmed,
                engine=attack.engine,
                tactic=attack.attempt.tactic,
                queries=sum(attack.queries.values()),
            )
