"""Valid inputs, as a task's own text states them."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Protocol

from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.guest.trees import Args


class StatedInputs(Protocol):
    unread: tuple[str, ...]

    def draw(self, rng: Random, size: int) -> Args | None: ...

    def vary(self, args: Args, rng: Random) -> Args | None: ...

    def simpler(self, args: Args) -> Iterator[Args]: ...

    def allows(self, args: Args) -> bool: ...


def read_statement(
    public: PublicTask, parameters: Sequence[str], examples: Sequence[Args]
) -> StatedInputs | None:
    return None
