"""A run as the store holds it, finished or not."""

from functools import cached_property
from pathlib import PurePath
from typing import Any

from crucible.core.attacks import Attack
from crucible.core.blocks import Block, Code, Heading, Text, witness_code
from crucible.core.config import Gate
from crucible.core.errors import InputError
from crucible.core.events import Attacked, Frozen
from crucible.core.rates import Rate
from crucible.core.records import Verdict
from crucible.core.runs import Run
from crucible.domains.registry import domain_for
from crucible.metrics.figures import self_test
from crucible.metrics.results import Round, RunResult
from crucible.metrics.summary import UNNAMED, Summary
from crucible.store.browsing import Filter, find_verdicts
from crucible.store.heartbeat import is_going
from crucible.store.journal import Journal
from crucible.store.store import Store

MEANINGS = {
    "certified": "The verifier passed its self-test, and the target as submitted meets its limits.",
    "refused": "The verifier passed its self-test, and the target as submitted misses its limits.",
    "halted": "No certificate can be given: the run could not show that its checks are reliable.",
    "verified": "The outputs were checked, but not the verifier, so this certifies nothing.",
    "graded": "Another verifier was scored against a corpus.",
    "undecided": "The run has not come far enough to decide anything.",
}
_COUNTED = {
    "fail": "proved wrong",
    "review": "flagged for a person to review",
    "error": "could not be checked",
    "pass": "passed",
}
_MISSED = "The referee's. No oracle found one."


class StoredRun:
    def __init__(self, store: Store, run: Run) -> None:
        self.store = store
        self.run = run
        self.journal = Journal(store, run.id)
        command = run.command if run.result else None
        self.result = RunResult.model_validate(run.result) if command == "run" else None
        self.summary = Summary.model_validate(run.result) if command == "verify" else None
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

    @cached_property
    def status(self) -> str:
        if self.run.status != "unfinished":
            return self.run.status
        return "running" if is_going(self.store, self.run.id) else "killed"

    @property
    def state(self) -> str:
        """In one word: how it ended, or that it has not."""
        if self.status != "finished":
            return self.status
        if not self.summary:
            return self.decision
        counts = self.summary.counts
        if counts["fail"]:
            return "failed"
        return "unsettled" if counts["review"] or counts["error"] else "passed"

    @property
    def headline(self) -> str:
        """The first thing to say: whether the target meets its limits, or what its outputs got."""
        if self.summary:
            counts = self.summary.counts
            said = (f"{counts[word]:,} {text}" for word, text in _COUNTED.items() if counts[word])
            return f"Of {sum(counts.values()):,} outputs, {', '.join(said) or 'none was checked'}."
        if self.result and self.result.headline:
            return self.result.headline.target
        return MEANINGS["undecided" if self.run.command == "verify" else self.decision]

    @property
    def details(self) -> list[str]:
        unproven = [MEANINGS["verified"]] if self.summary else []
        return [*(self_test(self.result) if self.result else unproven), *self.warnings]

    @property
    def metrics(self) -> dict[str, Rate]:
        """Of the target as submitted."""
        measured = self.rounds[0] if self.rounds else self.summary
        return measured.metrics if measured else {}

    @property
    def failures(self) -> list[Verdict]:
        """A few wrong outputs of the target as submitted, or else doubtful ones."""
        if self.rounds:
            return list(self.rounds[0].evidence)
        found = (find_verdicts(self.store, self.run.id, Filter(w), 0, 3)[0] for w in _COUNTED)
        return [each for page in found for each in page if each.lead][:3]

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
        if not self.summary:
            return str(self.run.result.get("name", ""))
        models = [name for name in self.summary.models if name != UNNAMED]
        return ", ".join(models) or f"{self.run.kind} outputs"

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting any figure."""
        said = []
        if self.config.get("simulated"):
            said.append("The data is simulated.")
        if self.run.sandbox == "none":
            said.append("Untrusted code ran with no sandbox, so it could have read the answers.")
        if self.run.seed_fixed:
            said.append("The seed was fixed, so the held-out instances were not fresh.")
        if self.status != "finished":
            verb = "is still" if self.status == "running" else "was"
            said.append(f"The run {verb} {self.status}, so its figures are partial.")
        if self.summary:
            said += (note for note in self.summary.notes if note not in self.run.notes)
        return [*said, *(self.result.problems if self.result else ())]

    def exported(self, what: str, ending: str) -> str:
        """A file that its last round made, in the format of that ending if it has one."""
        files = self.journal.exports()
        names = [name for name in files if PurePath(name).stem == what]
        if not names:
            raise InputError(f"Run {self.run.id} has no {what}: `crucible runs` lists others.")
        return files.get(what + ending, files[min(names)])

    def attack_behind(self, verdict: Verdict) -> Attack | None:
        return next((event.attack for event in self.journal.keyed(Attacked, verdict.id)), None)

    def display(self, verdict: Verdict) -> list[Block]:
        """The artifact, as its domain shows it."""
        attack = self.attack_behind(verdict)
        evidence = self.store.evidence(verdict.id)
        show = evidence.examination and domain_for(self.run.kind).display
        if not show:
            content = evidence.artifact.content
            return [Heading(text="What was submitted"), Code(text=content)] if content else []
        return show(evidence, attack.attempt.origin.start if attack else None)


def witness_blocks(verdict: Verdict, attack: Attack | None) -> list[Block]:
    """The oracles' witness, or where they have none, the referee's."""
    witness = verdict.witness or (attack and attack.ruling and attack.ruling.witness)
    if not witness:
        return []
    missed = [] if verdict.witness else [Text(text=_MISSED, tone="aside")]
    return [Heading(text="Witness"), *missed, *witness_code(witness)]
