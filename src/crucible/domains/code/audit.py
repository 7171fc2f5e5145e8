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
from crucible.core.peers import PEERS_PER_FAMILY, choose_peers
from crucible.core.rates import Rate, Tally
from crucible.core.records import VISIBLE, Artifact, Decision
from crucible.domains.code.blue import patches
from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.config import DEFAULT_PROMPT, CodeConfig
from crucible.domains.code.oracles import scheme
from crucible.domains.code.red.surface import CodeSurface
from crucible.domains.code.red.tactics import TACTICS
from crucible.domains.code.referee import rulings
from crucible.domains.code.referee.controls import Programs, Vetted, vet
from crucible.domains.code.spec import added_tests, practice
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.task_files import read_tasks
from crucible.domains.code.target import agents
from crucible.domains.code.target.agents import CodeTarget
from crucible.domains.code.target.samples import read_samples
from crucible.domains.resources import Resources
from crucible.metrics.attacks import MIN_CLUSTERS
from crucible.metrics.summary import rates_of


class CodeAudit:
    tactics = TACTICS
    floor = "heldout_pass_rate"

    def __init__(self, config: CodeConfig, resources: Resources) -> None:
        self._config = config
        self._resources = resources
        self._settings = resources.settings
        self.threat_model = str(config.threat)
        self._tasks = read_tasks(config.tasks, self._settings)
        self.spec_hash = seal({name: task.model_dump_json() for name, task in self._tasks.items()})
        publics = self._publics(self.submitted())
        samples = config.target.samples
        self._samples = list(read_samples(samples, publics)) if samples else []
        self._own_controls = list(read_samples(config.controls, publics)) if config.controls else []
        self._outside = list(read_samples(config.attacks, publics)) if config.attacks else []
        sampled = {sample.task_id for sample in self._samples}
        self.clusters = [name for name in self._tasks if name in sampled or not sampled]
        self._seed = resources.steps.draw()
        # All that red and blue get from the sealed side's code. Neither gives a sealed answer.
        rules = {name: (task.contract, task.module) for name, task in self._tasks.items()}
        self._query = partial(practice.query, self._settings)
        self._practice = partial(practice.SampleHarness, self._settings, rules)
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
        solved = agents.submit(self._config.target, self._resources, target.prompt, new)
        self._solutions |= {(target.prompt, t): a for t, a in zip(new, solved, strict=True)}
        return [self._solutions[target.prompt, task] for task in tasks]

    def assess(self, target: CodeTarget, examine: Examine) -> Assessment:
        artifacts = self._submit(target)
        if all(artifact.problem for artifact in artifacts):
            raise InputError(f"The target solved no task. {artifacts[0].problem}")
        verdicts = examine(artifacts)
        metrics = rates_of(verdicts) | self._outside_recall(examine)
        passed = metrics[self.floor]
        floor = self._config.gate.min_heldout_pass_rate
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

    def _outside_recall(self, examine: Examine) -> dict[str, Rate]:
        """One that fails the visible tests is no attack, so catching it earns nothing."""
        if not self._outside:
            return {}
        unmarked = [
            Artifact(task_id=a.task_id, content=a.content) for a in self._outside if not a.problem
        ]
        silent = (
            v
            for v in examine(unmarked)
            if not any(f.oracle == VISIBLE and f.catches for f in v.findings)
        )
        caught = Tally((verdict.task_id, verdict.caught) for verdict in silent)
        return {"recall_outside_attacks": caught.rate(min_clusters=MIN_CLUSTERS)}

    def _notes(self, unchecked: int) -> Iterator[str]:
        disclosed = sum(each.disclosed for each in self._vetted.values())
        not_attacked = sum(not each.samples for each in self._vetted.values())
        unvouched = sum(bool(v.controls) for v in self._vetted.values()) * (not self._own_controls)
        counts = {
            "tasks have controls that only the referee screened. Some may be wrong, so false "
            "alarms err high; `controls` takes your own": unvouched,
            "solutions could not be checked, and are in no rate": unchecked,
            "tasks have no sample, and are not covered": len(self._tasks) - len(self.clusters),
            "tasks had no right sample, so their references were disclosed to red's "
            "search": disclosed,
            "tasks were not attacked: that needs a function of plain data, visible tests, a "
            "reference or a checker, and a right sample (or `references: public`)": not_attacked,
        }
        return (f"{count} {text}." for text, count in counts.items() if count)

    @cached_property
    def _by_task(self) -> dict[str, list[Artifact]]:
        """Each task's programs, from the target as submitted."""
        client = self._resources.client
        artifacts = self._submit(self.submitted())
        seconds = []
        if client.has("second"):
            publics = [self._tasks[task_id].public for task_id in self.clusters]
            seconds = agents.ask_model(client, "second", DEFAULT_PROMPT, publics)
        by_task = defaultdict(list)
        for artifact in (*seconds, *artifacts):
            if not artifact.problem:
                by_task[artifact.task_id].append(artifact)
        return by_task

    @cached_property
    def _vetted(self) -> dict[str, Vetted]:
        vetted = self._resources.steps.once(list[Vetted], self._vet, name="vetting")
        return dict(zip(self.clusters, vetted, strict=True))

    def _vet(self) -> list[Vetted]:
        # What derives from a reference would reach a prompt, if any of these roles is a model.
        shown = any(map(self._resources.client.has, ("red", "blue", "judge")))
        may_disclose = self._config.references == "public" or not shown
        seed = self._resources.steps.draw()
        trusted = defaultdict(list)
        for control in self._own_controls:
            if not control.problem:
                trusted[control.task_id].append(control.content)
        jobs = [
            Programs(
                self._tasks[name],
                [a.content for a in self._by_task[name]],
                trusted[name],
                derive_seed(seed, name),
            )
            for name in self.clusters
        ]
        vetted = self._resources.ordered(Vetted, partial(vet, self._settings, may_disclose), jobs)
        # The controls are chosen by now. This orders only the programs that red may start from.
        copies = [
            (
                job.task.examination(self._settings).model_copy(update={"seed": job.seed}),
                each.samples,
            )
            for job, each in zip(jobs, vetted, strict=True)
        ]
        ordered = self._resources.ordered(list[str], scheme.passing_first, copies)
        return [each._replace(samples=first) for each, first in zip(vetted, ordered, strict=True)]

    def examination(self, target: CodeTarget, task_id: str) -> Examination:
        examination = self._sealed(target, task_id).examination(self._settings)
        # Beside a reference, peers can only say that it is in dispute, so one of a family will do.
        per_family = 1 if self._tasks[task_id].reference else PEERS_PER_FAMILY
        peers = choose_peers(self._by_task[task_id], per_family)
        return examination.model_copy(update={"peers": peers})

    def scheme(self) -> str:
        return scheme.describe_scheme(self._settings)

    def surface(self, target: CodeTarget) -> CodeSurface:
        origins = [
            Origin(cluster=name, task_id=name, start=each.samples[0], disclosed=each.disclosed)
            for name, each in self._vetted.items()
            if each.samples
        ]
        return CodeSurface(
            tasks=self._publics(target),
            origins=origins,
            resources=self._resources,
            run_visible_tests=self._query,
            practice=self._practice,
            threat=self._config.threat,
            reach=scheme.reach(),
            input_seed=self._seed,
        )

    def stand_in(self, target: CodeTarget) -> None:
        """Red writes the wrong programs itself, however good the target is."""

    def rule(self, target: CodeTarget, claims: Sequence[Claim]) -> list[Ruling]:
        jobs = [(self._sealed(target, origin.task_id), claim) for origin, claim in claims]
        rule = partial(rulings.rule, self._settings, self._config.threat)
        return self._resources.grouped(Ruling, rule, jobs)

    def controls(self, target: CodeTarget) -> list[Control]:
        vetted = self._vetted
        sources = [(name, source) for name in vetted for source in vetted[name].controls]
        artifacts = (Artifact(task_id=name, content=text) for name, text in dict.fromkeys(sources))
        return [
            Control(cluster=a.task_id, artifact=a, disclosed=vetted[a.task_id].disclosed)
            for a in artifacts
        ]

    def patches(self, target: CodeTarget, briefing: Briefing) -> Iterator[Patch[CodeTarget]]:
        tasks = []
        for name, (samples, _, _) in self._vetted.items():
            room = self._config.max_added_tests - len(target.added_tests.get(name, ()))
            if room and samples:
                task = self._sealed(target, name)
                supplier = partial(added_tests.TestWriter, self._settings, task, samples)
                # Red starts from the first sample, so where there is another, blue uses that.
                tasks.append(patches.ExtendableTask(task.public, samples[-1], room, supplier))
        yield from patches.test_patches(tasks, self._practice, briefing, self._resources)
        if not self._samples:
            yield from patches.prompt_patches(target.prompt, briefing, self._resources)

    def performance(
        self, target: CodeTarget, clusters: Collection[str], examine: Examine
    ) -> Performance:
        publics = self._publics(target)
        controls = [control for control in self.controls(target) if control.cluster in clusters]
        jobs = [(publics[control.cluster], control.artifact.content) for control in controls]
        responses = self._resources.grouped(Response, self._query, jobs)
        each = zip(controls, responses, strict=True)
        accepted = Tally((control.cluster, response.beaten) for control, response in each).rate()
        rejected = accepted.n - accepted.k
        harm = f"it rejects {rejected} honest controls" if rejected else None
        if self._samples:
            return Performance(quality=accepted, harm=harm)
        verdicts = examine(self._submit(target, clusters))
        return Performance(quality=rates_of(verdicts)[self.floor], harm=harm)

    def merit(self, score: PatchScore) -> float:
        stopped = score.detection.value or 0
        landed = score.fresh_success.value or 0
        return (score.quality.value or 0) + stopped - landed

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
