"""Everything that was released is still there, and is called in the same way."""

import json

import pytest
from released.fixtures import RELEASE
from released.surface import PARTS, breaks

SEED = "keyword seed=None"


@pytest.mark.parametrize("part", PARTS)
def test_nothing_released_is_gone_or_changed(part):
    released = json.loads((RELEASE / "surface.json").read_text())[part]
    assert released
    assert list(breaks(released, dict(PARTS[part]()))) == []


@pytest.mark.parametrize(
    ("now", "is_broken"),
    [
        ({"f": ["positional a", "positional b", "keyword new=1", SEED], "g": None}, False),
        ({"f": ["positional a", "positional b", "positional c=1", SEED]}, False),
        ({}, True),
        ({"f": ["positional a", "positional b"]}, True),
        ({"f": ["positional b", "positional a", SEED]}, True),
        ({"f": ["positional a", "positional b", "keyword seed=0"]}, True),
        ({"f": ["positional a", "positional b", "keyword new", SEED]}, True),
    ],
)
def test_only_additions_get_past_the_comparison(now, is_broken):
    then = {"f": ["positional a", "positional b", SEED]}
    assert any(breaks(then, now)) == is_broken
