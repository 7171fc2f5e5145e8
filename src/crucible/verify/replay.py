"""Reach a stored verdict again, from its stored artifact, spec, peers, seed and model replies."""

from crucible.core.errors import InputError, ModelsStopped
from crucible.core.examination import SEARCH_VERSION, Evidence, Examination, Settings
from crucible.core.records import (
    JUDGE,
    Artifact,
    Finding,
    Record,
    Verdict,
    Witness,
    decide,
    first_witness,
)
from crucible.domains.registry import domain_for
from crucible.execution.workers import Workers
from crucible.llm.client import ModelClient
from crucible.store.journal import Journal
from crucible.store.store import Store
from crucible.verify.driver import Driver, Group


class Replay(Record):
    stored: Verdict
    again: Verdict
    witness_holds: bool = True
    """The stored witness, if there is one, gave the same expected and actual values again."""
    earlier_release: bool = False
    """It was reached by another search than today's."""

    @property
    def reproduced(self) -> bool:
        if self.earlier_release and self.stored.witness:
            return self.witness_holds
        return self.witness_holds and self.stored.verdict is self.again.verdict

    @property
    def message(self) -> str:
        then = self.stored
        now = self.again
        if then.witness and not self.witness_holds:
            return f"DIFFERENT: its witness, {then.witness.call[:300]}, does not give the same now."
        if self.earlier_release:
            replayed = "Reproduced from its stored witness" if then.witness else "Checked anew"
            return (
                f"{replayed}: an earlier release reached {then.verdict}, by another search. "
                f"Today's search reaches {now.verdict}."
            )
        if not self.reproduced:
            return f"DIFFERENT: it was {then.verdict}, and is now {now.verdict}."
        if then.witness != now.witness:
            return "Reproduced: its witness holds, though a CPU limit led the search to another."
        return f"Reproduced: {now.verdict}."


def replay_verdict(store: Store, verdict_id: str, now: Settings) -> Replay:
    evidence = store.evidence(verdict_id)
    stored = evidence.verdict
    if not evidence.examination:
        reason = stored.findings[0].detail
        raise InputError(f"Verdict {stored.id} was never examined, so it has no replay. {reason}")
    findings = examine_again(store, evidence, now)
    if stored.witness and not first_witness(findings):  # another solution may have led to it
        hinted = evidence.artifact.model_copy(
            update={"hint": stored.witness.stdin or stored.witness.call}
        )
        findings = examine_again(store, evidence._replace(artifact=hinted), now)
    again = {
        "verdict": decide(findings),
        "witness": first_witness(findings),
        "findings": findings,
        "sandbox": now.confinement,
    }
    return Replay(
        stored=stored,
        again=stored.model_copy(update=again),
        witness_holds=_witness_holds(evidence, findings, now),
        earlier_release=evidence.examination.search_version != SEARCH_VERSION,
    )


def _witness_holds(evidence: Evidence, findings: tuple[Finding, ...], now: Settings) -> bool:
    witness = evidence.verdict.witness
    if not witness or witness in (finding.witness for finding in findings):
        return True
    job = (_confined(evidence, now), evidence.artifact, witness)
    with Workers(1) as pool:
        [(_, holds)] = pool.map(_check_witness, [job])
    return holds is True


def _check_witness(job: tuple[Examination, Artifact, Witness]) -> bool:
    check = domain_for(job[0].kind).check_witness
    return bool(check and check(*job))


def _confined(evidence: Evidence, now: Settings) -> Examination:
    """Which Python to start, and whether without the sandbox, is never for the store to say."""
    examination = evidence.examination
    assert examination
    then = examination.settings
    if then.python and not now.python:
        raise InputError(
            f"Verdict {evidence.verdict.id} was reached in the Python at {then.python!r}. Crucible "
            "starts no program because a store names it: if you trust it, pass it as --python."
        )
    hidden = (*then.hidden, *now.hidden)
    settings = then.model_copy(
        update={"sandbox": now.sandbox, "python": now.python, "hidden": hidden}
    )
    return examination.model_copy(update={"settings": settings})


def examine_again(store: Store, evidence: Evidence, now: Settings) -> tuple[Finding, ...]:
    examination = _confined(evidence, now)
    group = Group(examination, [(0, evidence.artifact)])
    client = ModelClient({JUDGE: examination.judge}, calls=Journal(store, evidence.run_id))
    client.stopped = ModelsStopped("no reply was stored")  # so it speaks from the store alone
    with Workers(1) as pool:
        [verdict] = Driver(store.run(evidence.run_id), pool, client).verdicts([group])
    return verdict.findings
