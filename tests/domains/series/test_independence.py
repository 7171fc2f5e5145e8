"""The oracles learn from nothing that they are then tested on."""

import numpy as np
import pytest
from loads import config, table
from support import events

from crucible import CrucibleError, run
from crucible.core.events import Attacked
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.oracles.voters import fit_voters
from crucible.domains.series.red.search import ShapeSearch
from crucible.domains.series.spec.controls import draw_controls
from crucible.domains.series.spec.dataset import SeriesData
from crucible.domains.series.spec.injection import inject
from crucible.domains.series.target.features import features_of


def opened(**more):
    parsed = SeriesConfig(**config(**more))
    return parsed, SeriesData(parsed)


def controls(given):
    parsed, data = opened(controls=given)
    return data, draw_controls(parsed, data, np.random.default_rng(0)).stretches


def test_the_held_out_voter_learns_anomalies_without_reds_search(monkeypatch):
    monkeypatch.delattr(ShapeSearch, "run")
    parsed, data = opened(second_family="autoencoder")
    voter = fit_voters(parsed, data, 0)["held_out"]
    anomalies = inject(data, data.later.starts[::10], parsed.injected, np.random.default_rng(0))

    def peaks(stretches):
        scores = voter.network.score(features_of(data.layout, voter.features, stretches))
        return scores.reshape(-1, data.layout.body).max(axis=1)

    assert (peaks(anomalies.stretches()) > peaks(anomalies.clean).max()).mean() > 0.6


def test_white_box_red_probes_with_every_tactic():
    [played] = run(config(), seed=1, workers=1).rounds
    probed = {event.attack.attempt.tactic for event in events(Attacked) if event.attack.probes}
    assert probed == set(played.tactics)


def test_clean_periods_are_controls_and_nothing_is_learnt_from_them():
    data, stretches = controls([["2025-01-10", "2025-01-11"], ["2025-01-20", "2025-01-21"]])
    bodies = stretches.times[:, data.layout.history :]
    assert set(bodies.astype("datetime64[ms]").astype("datetime64[D]").astype(str).flat) == {
        f"2025-01-{day}" for day in (10, 11, 20, 21)
    }
    learnt = data.stretches(np.concatenate([data.training.starts, data.tuning.starts]))
    assert not np.isin(bodies, learnt.times[:, data.layout.history :]).any()


def test_a_clean_file_gives_the_controls_unless_it_copies_the_training_rows():
    table(1000).assign(requests=7.0).to_csv("clean.csv", index=False, sep=";")
    assert (controls("clean.csv")[1].values == 7).all()
    table()[:1000].to_csv("clean.csv", index=False)
    with pytest.raises(CrucibleError, match="copies of the training"):
        controls("clean.csv")


def test_a_period_outside_the_series_is_named():
    with pytest.raises(CrucibleError, match="controls: no row lies"):
        controls([["2020-01-01", "2020-01-02"]])
