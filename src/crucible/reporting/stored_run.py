"""A run as the store holds it, finished or not."""

from functools import cached_property
from pathlib import PurePath
from typing import Any

from crucible.core.attacks import Attack
from crucible.core.blocks import Block, Code, Heading, Text, table
from crucible.core.config import Gate
from crucible.core.events import Attacked, Frozen
from crucible.core.rates import Rate
from crucible.core.records import Verdict
from crucible.core.runs import Run
from crucible.domains.registry import domain_for
from crucible.metrics.results import Round, RunResult
from crucible.metrics.summary import Summary
from crucible.store.journal import Journal
from crucible.store.store import Store

MEANINGS = {
    "certified": "The verifier passed its self-test, and the target as submitted meets its limits.",
    "refused": "The verifier passed its self-test, and the target as submitted misses its limits.",
    "halted": "No certificate can be given: the run could not show that its checks are reliable.",
    "verified": "The outputs were checked, but not the verifier, so this certifies nothing.",
    "graded": "Another verifier was scored against a corpus.",
    "undecided": "Round 0 has not finished, so there is no decision yet.",
}


class StoredRun:
    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run, self.journal = store, run, Journal(store, run.id)
        looped, verified = (run.command == name and run.result for name in ("run", "verify"))
        self.result = RunResult.model_validate(run.result) if looped else None
        self.summary = Summary.model_validate(run.result) if verified else None
        self.rounds: list[Round] = self.result.rounds if self.result else []

    @cached_property
    def protocol(self) -> Frozen | None:
        return next(self.journal.events(Frozen), None)

    @property
    def config(self) -> dict[str, Any]:
        return self.protocol.config if self.protocol else {}

    @property
    def gate(self) -> Gate:
        return Gate(**self.config.get("gate", {}))

    @property
    def decision(self) -> str:
        if self.result:
            return self.result.decision.value
        return {"verify": "verified", "grade": "graded", "run": "undecided"}[self.run.command]

    @property
    def metrics(self) -> dict[str, Rate]:
        """Of the target as submitted."""
        return (
            self.rounds[0].metrics if self.rounds else self.summary.metrics if self.summary else {}
        )

    @property
    def target(self) -> str:
        if named := self.config.get("report", {}).get("name"):
            return str(named)
        given = self.config.get("target", {})
        kinds = ("samples", "model", "command", "url", "python", "family", "agent")
        value = next(filter(None, map(given.get, kinds)), None)
        if isinstance(value, dict | list):
            return str(value["name"]) if isinstance(value, dict) else " ".join(value)
        if value:
            return PurePath(value).name if value.startswith("/") else str(value)
        return ", ".join(self.summary.models) if self.summary else self.run.result.get("name", "")

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting any figure."""
        said = {
            "The data is simulated.": self.config.get("simulated"),
            "Untrusted code ran with no sandbox, so it could have read the answers.": (
                self.run.sandbox == "none"
            ),
            "The seed was fixed, so the held-out instances were not fresh.": self.run.seed_fixed,
            f"The run is {self.run.status}, so its figures are partial.": self.run.status
            != "finished",
        }
        problems = self.result.problems if self.result else []
        return [*(text for text, holds in said.items() if holds), *problems]

    def attack_behind(self, verdict: Verdict) -> Attack | None:
        return next((event.attack for event in self.journal.keyed(Attacked, verdict.id)), None)

    def display(self, verdict: Verdict) -> list[Block]:
        """The artifact, as its domain shows it."""
        attack, evidence = self.attack_behind(verdict), self.store.evidence(verdict.id)
        show = evidence.examination and domain_for(self.run.kind).display
        if not show:
            return [Code(text=evidence.artifact.content)] if evidence.artifact.content else []
        return show(evidence, attack.attempt.origin.start if attack else None)


def witness_blocks(verdict: Verdict, attack: Attack | None) -> list[Block]:
    """The oracles' witness, or where they have none, the referee's."""
    witness = verdict.witness or (attack and attack.ruling and attack.ruling.witness)
    if not witness:
        return []
    missed = [Text(text="The referee's. No oracle found one.", tone="aside")] * (
        not verdict.witness
    )
    rows = [["input", witness.call], ["expected", witness.expected], ["actual", witness.actual]]
    return [Heading(text="Witness"), *missed, table([], rows)]
