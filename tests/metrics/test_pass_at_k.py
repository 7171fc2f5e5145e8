from itertools import combinations
from statistics import fmean

import pytest

from crucible.metrics.pass_at_k import estimate


def test_the_estimate_is_the_share_of_all_draws_that_hold_a_pass():
    for solutions in range(1, 8):
        for passing in range(solutions + 1):
            for k in range(1, solutions + 1):
                share = fmean(min(draw) < passing for draw in combinations(range(solutions), k))
                assert estimate(solutions, passing, k) == pytest.approx(share)
