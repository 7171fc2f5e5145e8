"""Find a domain by its kind, through the `crucible.domains` entry points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from crucible.core.arena import Arena
from crucible.core.config import RunConfig
from crucible.core.errors import InputError
from crucible.core.protocols import Verifier
from crucible.resources import Resources


@dataclass(frozen=True)
class Domain:
    config: type[RunConfig]
    verifier: Callable[[], Verifier]
    open: Callable[[Any, Resources], Arena[Any]]
    """Takes a config of its own kind."""


@cache
def domain_for(kind: str) -> Domain:
    found = entry_points(group="crucible.domains")
    if kind not in found.names:
        raise InputError(f"There is no kind {kind!r}: use one of {', '.join(sorted(found.names))}.")
    domain: Domain = found[kind].load()
    return domain


@cache
def verifier_for(kind: str) -> Verifier:
    return domain_for(kind).verifier()
