"""A declared helper function, checked as a task of its own within a solution."""

from collections.abc import Mapping, Sequence

from crucible.core.examination import Examination, Verifier
from crucible.core.records import VISIBLE, Artifact, Finding, Outcome
from crucible.domains.code.common.programs import defines
from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.spec.task import SealedTask


class Helper:
    def __init__(self, whole: SealedTask, index: int, declared: Mapping[str, str]) -> None:
        public = PublicTask(task_id=whole.public.task_id, **declared)
        self._name = public.entry_point
        self._task = whole.model_copy(update={"public": public, "helper": (*whole.helper, index)})

    def examine(
        self, verifier: Verifier, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        """A solution that does without the helper is not at fault for that."""
        absent = Finding(
            oracle="held_out",
            outcome=Outcome.ABSTAINED,
            obligation="all",
            detail="The solution has no such function.",
            part=self._name,
        )
        having = [artifact for artifact in artifacts if defines(artifact.content, self._name)]
        own = examination.model_copy(update={"task": self._task.model_dump_json(), "peers": ()})
        found = dict(zip(having, verifier.examine(own, having) if having else [], strict=True))
        return [
            [self._within(f) for f in found[artifact] if f.outcome is not Outcome.ABSTAINED]
            if artifact in found
            else [absent]
            for artifact in artifacts
        ]

    def _within(self, finding: Finding) -> Finding:
        """A right part cannot vouch for the whole, and the producer never saw its tests."""
        sealed = {"oracle": "held_out", "obligation": "passes its tests"}
        within = {"part": f"{self._name}/{finding.part}".rstrip("/"), "vouches": False}
        return finding.model_copy(update=within | (sealed if finding.oracle == VISIBLE else {}))
