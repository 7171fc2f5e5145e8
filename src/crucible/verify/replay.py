"""Reach a stored verdict again, from its stored artifact, spec, peers, seed and model replies."""

from crucible.core.errors import InputError, ModelsStopped
from crucible.core.examination import Evidence, Settings
from crucible.core.records import JUDGE, Finding, Record, Verdict, decide, first_witness
from crucible.execution.workers import Workers
from crucible.llm.client import ModelClient
from crucible.store.journal import Journal
from crucible.store.store import Store
from crucible.verify.driver import Driver, Group


class Replay(Record):
    stored: Verdict
    again: Verdict

    @property
    def reproduced(self) -> bool:
        """Whether the decision is the same. CPU limits may lead to another witness."""
        return self.stored.verdict is self.again.verdict


def replay_verdict(store: Store, verdict_id: str, now: Settings) -> Replay:
    evidence = store.evidence(verdict_id)
    stored = evidence.verdict
    if not evidence.examination:
        reason = stored.findings[0].detail
        raise InputError(f"Verdict {stored.id} was never examined, so it has no replay. {reason}")
    findings = examine_again(store, evidence, now)
    again = {
        "verdict": decide(findings),
        "witness": first_witness(findings),
        "findings": findings,
        "sandbox": now.confinement,
    }
    return Replay(stored=stored, again=stored.model_copy(update=again))


def examine_again(store: Store, evidence: Evidence, now: Settings) -> tuple[Finding, ...]:
    examination = evidence.examination
    assert examination
    # Whether to go without the sandbox is for today's user to say, never for the store.
    hidden = (*examination.settings.hidden, *now.hidden)
    settings = examination.settings.model_copy(update={"sandbox": now.sandbox, "hidden": hidden})
    group = Group(examination.model_copy(update={"settings": settings}), [(0, evidence.artifact)])
    client = ModelClient({JUDGE: examination.judge}, calls=Journal(store, evidence.run_id))
    client.stopped = ModelsStopped("no reply was stored")  # so it speaks from the store alone
    with Workers(1) as pool:
        [verdict] = Driver(store.run(evidence.run_id), pool, client).verdicts([group])
    return verdict.findings
