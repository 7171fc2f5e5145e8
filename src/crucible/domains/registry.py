"""Find a domain's parts by its kind, through the `crucible.verifiers` entry points."""

import atexit
from functools import cache
from importlib.metadata import entry_points

from crucible.core.errors import InputError
from crucible.core.protocols import Verifier


@cache
def verifier_for(kind: str) -> Verifier:
    """This process's verifier, which keeps its sandboxes warm until the process ends."""
    found = entry_points(group="crucible.verifiers")
    if kind not in found.names:
        raise InputError(
            f"There is no domain {kind!r}: use one of {', '.join(sorted(found.names))}."
        )
    verifier: Verifier = found[kind].load()()
    atexit.register(verifier.close)
    return verifier
