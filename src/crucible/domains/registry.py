"""Find a domain by its kind, through the `crucible.domains` entry points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from crucible.core.audit import Audit
from crucible.core.blocks import Block
from crucible.core.checks import Checks
from crucible.core.config import RunConfig
from crucible.core.errors import InputError
from crucible.core.examination import Evidence, Examination, Verifier
from crucible.core.records import Artifact, Verdict, Witness
from crucible.domains.resources import Resources
from crucible.llm.client import ModelClient


@dataclass(frozen=True)
class Domain:
    config: type[RunConfig]
    verifier: Callable[[], Verifier]
    open: Callable[[Any, Resources], Audit[Any]]
    """Takes a config of its own kind."""
    display: Callable[[Evidence, str | None], list[Block]] | None = None
    """Shows an artifact, given where red started from if it is an attack. By default, as text."""
    sample_fields: Callable[[str], dict[str, Any]] = lambda content: {"artifact": content}
    """An artifact's fields in a corpus."""
    line_fields: Callable[[Verdict], dict[str, Any]] = lambda verdict: {}
    """What a verdict's line in `--out` has besides the usual."""
    verify_command: str | None = None
    """How a corpus is verified again, if it can be."""
    input_form: str | None = None
    """How a model writes an input for the oracles to run, if they can run one."""
    check_witness: Callable[[Examination, Artifact, Witness], bool] | None = None
    """Whether a stored witness still shows its fault. By default the oracles must find it again."""
    consult: Callable[[ModelClient, Examination], Examination] = lambda client, given: given
    """Adds what the judge's model can tell of a task, from its public part."""
    checks: Checks = field(default_factory=Checks)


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
