"""Inputs that a spec makes itself: by its strategies, and by its relations."""

from typing import Any

from crucible.domains.code.guest.declare import Relation
from crucible.domains.code.guest.trees import Args


def draw(given: Any, seed: int, count: int) -> list[Args]:
    import hypothesis
    from hypothesis import strategies

    drawn: list[Args] = []
    parts = [given] if isinstance(given, strategies.SearchStrategy) else given

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.tuples(*parts))
    def collect(args: Args) -> None:
        drawn.append(args)

    collect()
    return drawn


def follow(relation: Relation, args: Args) -> Args:
    new = relation.transform(*args)
    wrapped = type(new) is tuple and len(new) == 1 and type(new[0]) is type(args[0])
    return (new,) if len(args) == 1 and not wrapped else tuple(new)
