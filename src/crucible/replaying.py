"""Reach a stored verdict again, from its stored artifact, spec, peers and seed."""

from crucible.core.errors import InputError
from crucible.core.protocols import Settings
from crucible.core.records import Record, Verdict, decide, first_witness
from crucible.examining import Batch, examine_all
from crucible.store.store import Store
from crucible.workers import Workers


class Replay(Record):
    stored: Verdict
    again: Verdict

    @property
    def reproduced(self) -> bool:
        """Whether the decision is the same. CPU limits may lead to another witness."""
        return self.stored.verdict is self.again.verdict


def replay_verdict(store: Store, verdict_id: str, now: Settings) -> Replay:
    stored, artifact, examination = store.evidence(verdict_id)
    if not examination:
        reason = stored.findings[0].detail
        raise InputError(f"Verdict {stored.id} was never examined, so it has no replay. {reason}")
    # Whether to go without the sandbox is for today's user to say, never for the store.
    hidden = (*examination.settings.hidden, *now.hidden)
    settings = examination.settings.model_copy(update={"sandbox": now.sandbox, "hidden": hidden})
    batch = Batch(examination.model_copy(update={"settings": settings}), [(0, artifact)])
    with Workers(1) as pool:
        [(_, [findings])] = examine_all(pool, [batch])
    again = {
        "verdict": decide(findings),
        "witness": first_witness(findings),
        "findings": tuple(findings),
        "sandbox": settings.confinement,
    }
    return Replay(stored=stored, again=stored.model_copy(update=again))
