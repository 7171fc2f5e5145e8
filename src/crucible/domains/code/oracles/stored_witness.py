"""Run a stored witness as a person would paste it."""

from crucible.core.examination import Examination
from crucible.core.records import Artifact, Witness
from crucible.domains.code.common.cases import CallResult, CallStatus, Case
from crucible.domains.code.guest.calls import pack
from crucible.domains.code.guest.literals import describe, is_plain, parse
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.scenarios.deriving import complete
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.witnesses import MAX_SHOWN, clip


def check_witness(examination: Examination, artifact: Artifact, witness: Witness) -> bool:
    task = SealedTask.model_validate_json(examination.task)
    harness = TaskHarness("verifier", complete(task), examination.seed, examination.settings)
    process = harness.process_for(artifact.content)
    loaded = process.restart()
    if not loaded.returned:
        return witness.actual == f"{loaded} while loading"
    if witness.stdin is not None:
        case = Case((witness.stdin,), pack((witness.stdin,)))
        [result] = process.run([case], harness.limits, reload=False)
        return clip(result, MAX_SHOWN) == witness.actual != witness.expected
    if clip(process.evaluate(witness.call, harness.limits), MAX_SHOWN) != witness.actual:
        return False
    if not is_plain(describe(parse(witness.expected))):
        return True  # it is an obligation in words, and the same answer breaks it again
    expected = CallResult(CallStatus.RETURNED, witness.expected)
    if not harness.outline.has_reference:
        return witness.expected != witness.actual
    return harness.same(
        Case((), b""), expected, harness.spec.evaluate(witness.call, harness.limits)
    )
