"""Reach a stored verdict again, from its stored artifact, spec, peers, seed and model replies."""

from crucible.core.config import Budget
from crucible.core.errors import InputError, ModelsStopped
from crucible.core.examination import Batch, Evidence, Settings
from crucible.core.records import Finding, Record, Verdict, decide, first_witness
from crucible.execution.workers import Workers
from crucible.llm.client import ModelClient
from crucible.store.journal import Journal
from crucible.store.store import Store
from crucible.verify.driver import examine_all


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
        "findings": tuple(findings),
        "sandbox": now.confinement,
    }
    return Replay(stored=stored, again=stored.model_copy(update=again))


def examine_again(store: Store, evidence: Evidence, now: Settings) -> list[Finding]:
    _, artifact, examination, run_id = evidence
    assert examination
    # Whether to go without the sandbox is for today's user to say, never for the store.
    hidden = (*examination.settings.hidden, *now.hidden)
    settings = examination.settings.model_copy(update={"sandbox": now.sandbox, "hidden": hidden})
    batch = Batch(examination.model_copy(update={"settings": settings}), [(0, artifact)])
    client = ModelClient({"judge": examination.judge}, Budget(), Journal(store, run_id))
    client.stopped = ModelsStopped("no reply was stored")  # so it speaks from the store alone
    with Workers(1) as pool:
        [(_, [findings])] = examine_all(pool, client, [batch])
    return findings
