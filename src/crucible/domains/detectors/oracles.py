"""What the property oracle can say of a detector's scores."""

from functools import partial

from crucible.core.records import Finding, Outcome, Witness

_finding = partial(Finding, oracle="property")


def all_hold(obligation: str) -> Finding:
    return _finding(outcome=Outcome.CLEAR, obligation=obligation, detail="All hold.")


def doubt(obligation: str, detail: str) -> Finding:
    return _finding(outcome=Outcome.SUSPICIOUS, obligation=obligation, detail=detail)


def violation(obligation: str, detail: str, witness: Witness) -> Finding:
    return _finding(outcome=Outcome.VIOLATED, obligation=obligation, detail=detail, witness=witness)
