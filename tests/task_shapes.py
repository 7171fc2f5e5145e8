"""Model-written tasks of each shape, and a way to judge solutions to them."""

from crucible.core.examination import Settings
from crucible.core.records import Artifact
from crucible.core.runs import Run
from crucible.domains.code.common.task import PublicTask, StatedCase
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.registry import verifier_for
from crucible.verify.driver import reach


def task(name, tests, **sealed):
    return SealedTask(
        public=PublicTask(task_id="t", prompt="", entry_point=name, tests=tests), **sealed
    )


def runs(*pairs):
    return tuple(StatedCase(arguments=(repr(given),), answer=repr(said)) for given, said in pairs)


def program(cases, **sealed):
    public = PublicTask(
        task_id="t", prompt="", entry_point="", tests="", cases=cases, reads_stdin=True
    )
    return SealedTask(public=public, **sealed)


def judge(sealed, *solutions, **options):
    examination = sealed.examination(Settings(inputs=50, **options))
    artifacts = [Artifact(task_id="t", content=source) for source in solutions]
    found = verifier_for("code").examine(examination, artifacts)
    run = Run(command="verify", kind="code", spec_hash="", sandbox="none")
    return [reach(run, 0, *each) for each in zip(artifacts, found, strict=True)]
