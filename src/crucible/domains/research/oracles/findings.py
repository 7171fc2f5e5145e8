"""Write the findings of an oracle."""

from typing import Any, NamedTuple

from crucible.core.records import Finding, Outcome, Witness


class OracleCheck(NamedTuple):
    """One oracle's check of one obligation. It writes their findings."""

    oracle: str
    obligation: str

    def found(self, outcome: Outcome, detail: str, **more: Any) -> Finding:
        return Finding(**self._asdict(), outcome=outcome, detail=detail, **more)

    def violated(self, detail: str, call: str, expected: str, actual: str) -> Finding:
        witness = Witness(call=call, expected=expected, actual=actual)
        return self.found(Outcome.VIOLATED, detail, witness=witness)
