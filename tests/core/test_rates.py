from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crucible.core.rates import Tally


def test_independent_trials_get_the_wilson_interval():
    rate = Tally((i, i < 81) for i in range(263)).rate()
    assert (rate.low, rate.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_unmeasured_is_null():
    assert Tally().rate().value is None
    assert Tally((i % 9, True) for i in range(900)).rate(min_clusters=10).low is None


def test_copies_within_a_cluster_add_no_certainty():
    once = Tally((i, i < 15) for i in range(20)).rate()
    tenfold = Tally((i, i < 15) for i in range(20) for _ in range(10)).rate()
    assert tenfold.n == 200
    assert tenfold.low <= once.low


@given(st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=1))
def test_an_interval_holds_its_value_and_never_claims_more_than_n(observations):
    rate = Tally(observations).rate()
    assert 0 <= rate.low <= rate.value <= rate.high <= 1
    assert 0 < rate.effective_n <= rate.n == len(observations)


def test_intervals_cover_the_truth_on_clustered_data():
    rng, covered = Random(0), 0
    for _ in range(400):
        shares = [rng.betavariate(1.6, 0.4) for _ in range(40)]
        rate = Tally((c, rng.random() < p) for c, p in enumerate(shares) for _ in range(8)).rate()
        covered += rate.low <= 0.8 <= rate.high
    assert covered >= 0.92 * 400
