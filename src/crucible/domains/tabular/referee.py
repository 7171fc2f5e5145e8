"""Check an evasion against the constraints, one cell at a time and apart from the search."""

import numpy as np

from crucible.domains.tabular.columns import Matrix
from crucible.domains.tabular.threat import Range, Threat, differs


def breach(threat: Threat, original: Matrix, attack: Matrix) -> str | None:
    """The first constraint that the attack breaks. With none, its label carries over."""
    changed = set(np.flatnonzero(differs(original, attack)).tolist())
    for at in sorted(changed - set(threat.derived)):
        name = threat.schema.columns[at].name
        if at not in threat.ranges:
            return f"{name} is frozen"
        if fault := _out_of(threat.ranges[at], original[at], attack[at]):
            return f"{name} {fault}"
    if len(changed - set(threat.derived)) > threat.max_edits:
        return f"it makes more than {threat.max_edits} edits"
    for at, formula in threat.derived.items():
        due = formula(attack[None])[0] if formula.inputs & changed else original[at]
        if not np.isclose(due, attack[at], equal_nan=at not in changed):
            return f"{threat.schema.columns[at].name} does not follow from its inputs"
    broken = (r for r in threat.rules if r(original[None])[0] and not r(attack[None])[0])
    return next((f"it breaks the rule {rule.text}" for rule in broken), None)


def _out_of(allowed: Range, old: float, new: float) -> str | None:
    if not allowed.low <= new <= allowed.high or (allowed.choices and new not in allowed.choices):
        return "is outside its allowed values"
    if allowed.integer and new % 1:
        return "must be an integer"
    if allowed.sign and not (new - old) * allowed.sign > 0:
        return f"may only go {'up' if allowed.sign > 0 else 'down'}"
    return None
