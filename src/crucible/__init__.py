"""Crucible finds where an AI system is silently wrong.

The names in `__all__` are the public API. So are those of `crucible.integrations`. Every other
module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crucible.api import load_model, replay, run, verify_code, verify_patch, verify_research
    from crucible.checker import CodeChecker
    from crucible.core.errors import CrucibleError
    from crucible.core.rates import Rate
    from crucible.core.records import Finding, Verdict, Witness
    from crucible.domains.code.guest.declare import CodeTask, Relation

__all__ = [
    "CodeChecker",
    "CodeTask",
    "CrucibleError",
    "Finding",
    "Rate",
    "Relation",
    "Verdict",
    "Witness",
    "load_model",
    "replay",
    "run",
    "verify_code",
    "verify_patch",
    "verify_research",
]

# Loaded on first use: the command line and the sandbox's warm process both start from here.
_HOMES = {
    "api": ("load_model", "replay", "run", "verify_code", "verify_patch", "verify_research"),
    "checker": ("CodeChecker",),
    "core.errors": ("CrucibleError",),
    "core.rates": ("Rate",),
    "core.records": ("Finding", "Verdict", "Witness"),
    "domains.code.guest.declare": ("CodeTask", "Relation"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"crucible.{module}"), name)
    raise AttributeError(f"module 'crucible' has no attribute {name!r}")
