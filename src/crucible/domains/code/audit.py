"""The code domain's side of the loop."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial

from crucible.core.assessment import Assessment, PatchScore, Performance
from crucible.core.attacks import Attack, Claim, Control, Origin, Response, Ruling
from crucible.core.audit import Briefing, Examine, Patch
from crucible.core.errors import InputError
from crucible.core.examination import Examination
from crucible.core.hashing import derive_seed, digest, seal
from crucible.core.peers import choose_peers
from crucible.core.rates import Rate, Tally
from crucible.core.records import Artifact, Decision, Verdict
from crucible.domains.code.blue import patches
from crucible.domains.code.blue.patches import CodeTarget
from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.config import CodeConfig, CodeTargetConfig
from crucible.domains.code.oracles.scheme import describe_scheme
from crucible.domains.code.red import search as workshop
from crucible.domains.code.red.surface import CodeSurface
from crucible.domains.code.red.tactics import TACTICS
from crucible.domains.code.referee import rulings as referee
from crucible.domains.code.spec import added_tests
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.task_files import read_tasks
from crucible.domains.code.target import agents as targets
from crucible.domains.code.target.samples import read_samples
from crucible.domains.resources import Resources
from crucible.metrics.summary import Scorer


class CodeAudit:
    tactics, floor = TACTICS, "heldout_pass_rate"

    def __init__(self, config: CodeConfig, resources: Resources) -> None:
        self._config, self._resources = config, resources
        self._settings = resources.settings
        self._tasks = read_tasks(config.tasks, self._settings)
        self.spec_hash = seal({name: task.model_dump_json() for name, task in self._tasks.items()})
        publics = self._publics(self.submitted())
        self._samples, self._own_controls = (
            list(read_samples(path, publics)) if path else []
            for path in (config.target.samples, config.controls)
        )
        sampled = {sample.task_id for sample in self._samples}
        self.clusters = [name for name in self._tasks if name in sampled or not sampled]
        self._red_seed = resources.steps.draw()
        self._solutions: dict[tuple[str, PublicTask], Artifact] = {}

    def submitted(self) -> CodeTarget:
        return CodeTarget(added_tests={}, prompt=self._config.target.prompt)

    def fingerprint(self, target: CodeTarget) -> str:
        return digest(target.model_dump_json() + "".join(a.hash for a in self._submit(target)))

    def _sealed(self, target: CodeTarget, task_id: str) -> SealedTask:
        return added_tests.with_tests(self._tasks[task_id], target.added_tests.get(task_id, ()))

    def _publics(self, target: CodeTarget) -> dict[str, PublicTask]:
        return {task_id: self._sealed(target, task_id).public for task_id in self._tasks}

    def _submit(self, target: CodeTarget, only: Collection[str] | None = None) -> list[Artifact]:
        """A live agent is asked once for each prompt and task."""
        if self._samples:
            return self._samples
        tasks = [t for t in self._publics(target).values() if only is None or t.task_id in only]
        new = [task for task in tasks if (target.prompt, task) not in self._solutions]
        solved = targets.submit(self._config.target, self._resources, target.prompt, new)
        self._solutions |= {(target.prompt, t): a for t, a in zip(new, solved, strict=True)}
        return [self._solutions[target.prompt, task] for task in tasks]

    def assess(self, target: CodeTarget, examine: Examine) -> Assessment:
        artifacts = self._submit(target)
        if all(artifact.problem for artifact in artifacts):
            raise InputError(f"The target solved no task. {artifacts[0].problem}")
        verdicts = examine(artifacts)
        metrics = _scores(verdicts)
        passed, floor = metrics[self.floor], self._config.gate.min_heldout_pass_rate
        unchecked = len(verdicts) - passed.n
        decisive = passed.k >= floor * passed.n and passed.k < floor * len(verdicts)
        drafted = sum(task.drafted for task in self._tasks.values())
        caveats = {
            f"{unchecked} solutions could not be checked, enough to decide the floor.": decisive,
            f"{drafted} tasks have obligations that are still listed in `unaccepted`.": drafted,
        }
        return Assessment(
            metrics=metrics,
            review_share=Tally((v.task_id, v.verdict is Decision.REVIEW) for v in verdicts).rate(),
            caveats=tuple(text for text, holds in caveats.items() if holds),
            notes=tuple(self._notes(unchecked)),
            evidence=tuple(verdict for verdict in verdicts if verdict.witness)[:3],
        )

    def _notes(self, unchecked: int) -> Iterator[str]:
        vetted = self._vetted.values()
        counts = {
            "solutions could not be checked, and are in no rate": unchecked,
            "tasks have no sample, and are not covered": len(self._tasks) - len(self.clusters),
            "tasks had no right sample, so their references were disclosed to red's search": sum(
                each.disclosed for each in vetted
            ),
            "tasks were not attacked: that needs visible tests, a reference or a checker, and a "
            "right sample (or `references: public`)": sum(not each.samples for each in vetted),
        }
        return (f"{count} {text}." for text, count in counts.items() if count)

    @cached_property
    def _by_task(self) -> dict[str, list[Artifact]]:
        """Each task's programs, from the target as submitted."""
        client, by_task = self._resources.client, defaultdict[str, list[Artifact]](list)
        artifacts = self._submit(self.submitted())
        seconds = []
        if client.has("second"):
            publics = [self._tasks[task_id].public for task_id in self.clusters]
            seconds = targets.ask_model(
                client, "second", CodeTargetConfig.model_fields["prompt"].default, publics
            )
        for artifact in (*seconds, *artifacts, *self._own_controls):
            if not artifact.problem:
                by_task[artifact.task_id].append(artifact)
        return by_task

    @cached_property
    def _peers(self) -> dict[str, tuple[Artifact, ...]]:
        # Beside a reference, peers can only say that it is in dispute, so one of a family will do.
        return {
            name: choose_peers(self._by_task[name], *[1] * bool(self._tasks[name].reference))
            for name in self.clusters
        }

    @cached_property
    def _vetted(self) -> dict[str, referee.Vetted]:
        vetted = self._resources.steps.once(list[referee.Vetted], self._vet, name="vetting")
        return dict(zip(self.clusters, vetted, strict=True))

    def _vet(self) -> list[referee.Vetted]:
        # What derives from a reference would reach a prompt, if any of these roles is a model.
        shown = any(map(self._resources.client.has, ("red", "blue", "judge")))
        may_disclose = self._config.references == "public" or not shown
        seed = self._resources.steps.draw()
        jobs = [
            (self._tasks[name], [a.content for a in self._by_task[name]], derive_seed(seed, name))
            for name in self.clusters
        ]
        vet = partial(referee.vet, self._settings, may_disclose)
        return self._resources.ordered(referee.Vetted, vet, jobs)

    def examination(self, target: CodeTarget, task_id: str) -> Examination:
        examination = self._sealed(target, task_id).examination(self._settings)
        return examination.model_copy(update={"peers": self._peers[task_id]})

    def scheme(self) -> str:
        return describe_scheme(self._settings)

    def surface(self, target: CodeTarget) -> CodeSurface:
        origins = [
            Origin(cluster=name, task_id=name, start=each.samples[0], disclosed=each.disclosed)
            for name, each in self._vetted.items()
            if each.samples
        ]
        return CodeSurface(self._publics(target), origins, self._resources, self._red_seed)

    def stand_in(self, target: CodeTarget) -> None:
        """Red writes the wrong programs itself, however good the target is."""

    def rule(self, target: CodeTarget, claims: Sequence[Claim]) -> list[Ruling]:
        jobs = [(self._sealed(target, origin.task_id), claim) for origin, claim in claims]
        return self._resources.grouped(Ruling, partial(referee.rule, self._settings), jobs)

    def controls(self, target: CodeTarget) -> list[Control]:
        sources = [
            (name, source) for name, each in self._vetted.items() for source in each.controls
        ]
        sources += [
            (a.task_id, a.content)
            for a in self._own_controls
            if a.task_id in self._peers and not a.problem
        ]
        return [
            Control(
                cluster=name,
                artifact=Artifact(task_id=name, content=source),
                disclosed=self._vetted[name].disclosed,
            )
            for name, source in dict.fromkeys(sources)
        ]

    def patches(self, target: CodeTarget, briefing: Briefing) -> Iterator[Patch[CodeTarget]]:
        grounds = {
            name: patches.ExtendableTask(self._sealed(target, name), each.samples, room)
            for name, each in self._vetted.items()
            if (room := self._config.max_added_tests - len(target.added_tests.get(name, ())))
            and each.samples
        }
        yield from patches.test_patches(grounds, briefing, self._resources)
        if not self._samples:
            yield from patches.prompt_patches(target.prompt, briefing, self._resources)

    def performance(
        self, target: CodeTarget, clusters: Collection[str], examine: Examine
    ) -> Performance:
        publics = self._publics(target)
        controls = [control for control in self.controls(target) if control.cluster in clusters]
        jobs = [(publics[control.cluster], control.artifact.content) for control in controls]
        responses = self._resources.grouped(Response, partial(workshop.query, self._settings), jobs)
        accepted = Tally(
            (c.cluster, r.beaten) for c, r in zip(controls, responses, strict=True)
        ).rate()
        harm = (
            f"it rejects {accepted.n - accepted.k} honest controls"
            if accepted.k < accepted.n
            else None
        )
        if self._samples:
            return Performance(quality=accepted, harm=harm)
        return Performance(
            quality=_scores(examine(self._submit(target, clusters)))[self.floor], harm=harm
        )

    def merit(self, assay: PatchScore) -> float:
        stopped, landed = assay.detection.value or 0, assay.fresh_success.value or 0
        return (assay.quality.value or 0) + stopped - landed

    def exports(
        self, target: CodeTarget, number: int, attacks: Sequence[Attack]
    ) -> Mapping[str, str]:
        public = self._config.references == "public"
        return {
            "tests.jsonl": added_tests.task_file(self._tasks, target.added_tests, public),
            "tasks.jsonl": added_tests.task_file(self._tasks, {}, public),
            "tests.py": added_tests.pytest_file(self._tasks, target.added_tests),
            "prompt.txt": target.prompt + "\n",
        }


def _scores(verdicts: Sequence[Verdict]) -> dict[str, Rate]:
    scorer = Scorer()
    for verdict in verdicts:
        scorer.add(verdict)
    return scorer.scores().metrics
