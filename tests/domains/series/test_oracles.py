"""The property oracle and the referee, on detectors that need no sandbox."""

import numpy as np
import pytest
from loads import load, table

from crucible.core.attacks import Candidate, Origin
from crucible.domains.detectors.target.detector import LoadedDetector
from crucible.domains.series.config import Harm, Injected
from crucible.domains.series.oracles import check_invariants
from crucible.domains.series.referee import SeriesReferee
from crucible.domains.series.spec.injection import inject
from crucible.domains.series.target.excerpts import as_texts

RANDOM = np.random.default_rng(0)


@pytest.fixture
def anomaly():
    data = load(table(1000))
    wanted = Injected(kinds=["level_shift"])
    return inject(data, data.later.starts[:1], wanted, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("change", "outcome", "obligation"),
    [
        (lambda x: x, "clear", "finite, repeatable, and no look-ahead"),
        (lambda x: x - x.mean(), "violated", "does not look ahead"),
        (lambda x: x + RANDOM.random(x.shape), "violated", "gives the same scores twice"),
        (lambda x: x * np.inf, "violated", "gives finite scores"),
    ],
)
def test_the_property_oracle_names_the_broken_rule(anomaly, change, outcome, obligation):
    layout, clean = anomaly.layout, anomaly.clean

    def score(stretches):
        return change(stretches.values[:, layout.history :, 0])

    [finding] = check_invariants(layout, score, clean, score(clean), score(clean), seed=0)
    assert (finding.outcome, finding.obligation) == (outcome, obligation)


def test_the_referee_reads_each_attack_from_its_values(anomaly):
    silent = LoadedDetector(lambda each: np.zeros((len(each.times), anomaly.layout.body)), 1)
    outside = anomaly.stretches()
    outside.values[0, 0] += 1
    stretches = [outside, anomaly.stretches(), anomaly.reshaped(anomaly.excess / 2).stretches()]
    texts = [as_texts(anomaly.layout, silent, each)[0] for each in stretches]
    origin = Origin(cluster="one", task_id="stretches", start="")
    referee = SeriesReferee(Harm(), silent, lambda origins: anomaly.take([0] * len(origins)))
    responses = referee.query([(origin, Candidate(content=text)) for text in [*texts, "no JSON"]])
    assert [each.beaten for each in responses] == [False, True, False, False]
    notes = ["not the attacker's", "It scores 0", "keeps 50%", "must be JSON"]
    assert all(note in each.note for note, each in zip(notes, responses, strict=True))
