"""A run as steps whose results are kept. Resuming plays it again, and skips those that are done.

A step is known by its place among the others. So all that can differ between two plays (a seed,
a sandbox's answer, an agent's reply) must come from a step, and the rest must follow from those.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any, Protocol, TypeVar

from pydantic import TypeAdapter

from crucible.core.events import Event
from crucible.core.hashing import derive_seed, fresh_seed

STEPS_VERSION = 1
"""Raise it in any release that adds, drops or reorders a step, or changes what one holds."""

Result = TypeVar("Result")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class StepStore(Protocol):
    def steps(self) -> dict[str, str]: ...

    def keep_steps(self, results: Mapping[str, str], happened: Sequence[Event] = ()) -> None:
        """All of it, or none."""


def _keys_within(parent: str) -> Iterator[str]:
    return (f"{parent}/{number}" for number in count(1))


class Steps:
    def __init__(self, store: StepStore, fixed_seed: int | None) -> None:
        self._store = store
        self._fixed_seed = fixed_seed
        self._done = store.steps()
        self._keys = _keys_within("")
        self._unsaved: dict[str, str] | None = {}

    def start_keeping(self) -> None:
        """The run is now in the store. Until then a bad input leaves nothing behind."""
        self._store.keep_steps(self._unsaved or {})
        self._unsaved = None

    def next_key(self) -> str:
        return next(self._keys)

    def is_done(self, key: str) -> bool:
        return key in self._done

    def result(self, key: str, form: Any) -> Any:
        """It is read as JSON of this type, never unpickled: a store may come from anyone."""
        return _adapter(form).validate_python(json.loads(self._done[key]))

    def keep(self, key: str, form: Any, result: object, *happened: Event) -> None:
        kept = {key: json.dumps(_adapter(form).dump_python(result, mode="json"))}
        if self._unsaved is None:
            self._store.keep_steps(kept, happened)
        else:
            self._unsaved |= kept

    def once(self, form: Any, work: Callable[[], Result], name: str | None = None) -> Result:
        """With a `name`, it is the same step wherever it is first needed."""
        key = name or self.next_key()
        if self.is_done(key):
            stored: Result = self.result(key, form)
            return stored
        outer = self._keys
        self._keys = _keys_within(key)
        try:
            result = work()
        finally:
            self._keys = outer
        self.keep(key, form, result)
        return result

    def record(self, *happened: Event) -> None:
        if not self.is_done(key := self.next_key()):
            self.keep(key, None, None, *happened)

    def draw(self) -> int:
        """A seed that is fresh when it is first drawn, unless the user fixed them all."""
        if self._fixed_seed is None:
            return self.once(int, fresh_seed)
        return derive_seed(self._fixed_seed, self.next_key())
