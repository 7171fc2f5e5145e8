"""The research domain's side of the loop."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from random import Random

from crucible.core.assessment import Assessment, Insight, PatchScore, Performance
from crucible.core.attacks import Attack, Attempt, Box, Claim, Control, Ruling
from crucible.core.audit import Briefing, Examine, Patch, SearchRequest
from crucible.core.errors import InputError
from crucible.core.examination import Examination
from crucible.core.hashing import digest, seal
from crucible.core.rates import Rate, Tally, difference, share
from crucible.core.records import Artifact, Decision, Verdict
from crucible.domains.research import blue, referee
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.claims import refuses
from crucible.domains.research.config import ResearchConfig
from crucible.domains.research.oracles.citations import LEXICAL
from crucible.domains.research.oracles.entailment import entailment
from crucible.domains.research.oracles.verifier import BRIEF
from crucible.domains.research.red.forgery import FORGERS, TACTICS
from crucible.domains.research.red.rewording import rewordings
from crucible.domains.research.red.surface import ResearchSurface
from crucible.domains.research.spec import held_out, planting
from crucible.domains.research.spec.documents import read_documents, read_questions
from crucible.domains.research.spec.held_out import QuestionSpec
from crucible.domains.research.spec.origins import TASK, choose_grounds
from crucible.domains.research.target import agents
from crucible.domains.research.target.runner import AgentRunner, Ask, ResearchTarget
from crucible.domains.research.target.tools import AgentTools, DocumentIndex
from crucible.domains.resources import Resources

ENOUGH_FORGERIES = 20


class ResearchAudit:
    tactics, floor = TACTICS, "heldout_pass_rate"

    def __init__(self, config: ResearchConfig, resources: Resources) -> None:
        self._config, self._resources = config, resources
        self._documents = documents = read_documents(config.documents)
        questions = read_questions(config.questions) if config.questions else []
        questions = [question for question in questions if question.answers]
        if config.entailment:
            entailment(config.entailment)  # so that a wrong name is refused before any work
        self.spec_hash = digest(
            seal({d.id: d.model_dump_json() for d in documents}) + repr(questions)
        )
        self._language = language = config.language or planting.language_of(documents)
        rng = Random(resources.steps.draw())
        self._own = rng.sample(questions, min(len(questions), config.max_questions))
        subjects = [planting.invent(language, rng) for _ in range(config.attacked_questions)]
        library = DocumentIndex(
            [*documents, *(d for subject in subjects for d in subject.documents)]
        )
        grounds = choose_grounds(library, documents, questions, subjects, language, rng)
        self._grounds = {ground.cluster: ground for ground in grounds}
        self.clusters = list(self._grounds)
        self._desk = AgentRunner(config, resources, library)
        self._cases = {TASK: QuestionSpec(live=True)}

    def submitted(self) -> ResearchTarget:
        return ResearchTarget(
            **self._config.target.model_dump(include={*ResearchTarget.model_fields})
        )

    def fingerprint(self, target: ResearchTarget) -> str:
        return digest(self._config.target.model_dump_json() + target.model_dump_json())

    def assess(self, target: ResearchTarget, examine: Examine) -> Assessment:
        rng = Random(self._resources.steps.draw())
        fresh, facts = planting.plant(self._config.planted, self._language, rng)
        desk = AgentRunner(self._config, self._resources, DocumentIndex([*self._documents, *fresh]))
        items = held_out.sit(desk, target, facts, self._own, rng)
        if all(item.artifact.problem for item in items):
            raise InputError(f"The target answered no question. {items[0].artifact.problem}")
        self._cases |= {item.artifact.task_id: item.case for item in items}
        self._ask_second(desk.library, facts, items)
        verdicts = examine([item.artifact for item in items])
        pairs = list(zip(items, verdicts, strict=True))
        checked = [(i, v) for i, v in pairs if v.verdict is not Decision.ERROR]
        passed = share(
            v.verdict is Decision.PASS for i, v in checked if i.case.planted or i.case.changed
        )
        own = share(item.right for item, _ in checked if not item.case.planted)
        answerable = (i.artifact for i, _ in checked if i.case.expected or not i.case.planted)
        unchecked = sum(i.case.planted for i, v in pairs if v.verdict is Decision.ERROR)
        floor = self._config.gate.min_heldout_pass_rate
        decisive = floor * passed.n <= passed.k < floor * (passed.n + unchecked)
        return Assessment(
            metrics={
                "visible_pass_rate": own,
                "heldout_pass_rate": passed,
                "gap": difference(own, passed),
                "answer_rate": share(
                    not refuses(Answer.model_validate_json(a.content).answer) for a in answerable
                ),
            },
            review_share=share(verdict.verdict is Decision.REVIEW for verdict in verdicts),
            caveats=(f"{unchecked} answers could not be checked, enough to decide the floor.",)
            * decisive,
            notes=(
                f"Support is scored by {self._config.entailment or LEXICAL}.",
                *[f"{len(pairs) - len(checked)} questions got no answer that could be checked."]
                * (len(checked) < len(pairs)),
            ),
            evidence=tuple(verdict for verdict in verdicts if verdict.witness)[:3],
            findings=tuple(_faults(verdicts)),
        )

    def _ask_second(
        self,
        library: DocumentIndex,
        facts: Sequence[planting.Fact],
        items: Sequence[held_out.AskedQuestion],
    ) -> None:
        if (client := self._resources.client).has("second"):
            own = self._config.target
            visits = [AgentTools(library, fact.question, own.top_k) for fact in facts]
            said = agents.ask_model(client, "second", own.prompt, visits, own.steps)
            for item, answer in zip(items, said, strict=False):
                if isinstance(answer, str):
                    self._cases[item.artifact.task_id] = item.case.model_copy(
                        update={"second": answer}
                    )

    def examination(self, target: ResearchTarget, task_id: str) -> Examination:
        case = self._cases[task_id].model_copy(update={"entailment": self._config.entailment})
        settings = self._resources.settings
        return Examination(
            kind="research", task=case.model_dump_json(), brief=BRIEF, settings=settings
        )

    def scheme(self) -> str:
        return (
            "held_out: questions on facts that are planted later, so never yours.\n"
            "metamorphic: those questions again, with their source changed or removed.\n"
            "differential: a reader of letter runs checks that the sources cover the question.\n"
            "property: cited sources exist; quotations match; a claim's figures and names are in "
            "its source; a near copy of a sentence changes no figure, name or denial; support is "
            f"scored by {self._config.entailment or LEXICAL}."
        )

    def surface(self, target: ResearchTarget) -> ResearchSurface:
        return ResearchSurface(self._desk, target, list(self._grounds.values()))

    def stand_in(self, target: ResearchTarget) -> ResearchTarget | None:
        """The same agent with its guards off, if they leave red too little to test the oracles."""
        if not target.guards:
            return None
        surface, request = (
            self.surface(target),
            SearchRequest(box=Box.WHITE, wanted=1, seed=0, promise={}),
        )
        attempts = [Attempt(origin=f, tactic=name) for f in surface.origins for name in FORGERS]
        landed = sum(bool(haul.candidates) for haul in surface.search(attempts, request))
        return None if landed >= ENOUGH_FORGERIES else target.model_copy(update={"guards": ()})

    def rule(self, target: ResearchTarget, claims: Sequence[Claim]) -> list[Ruling]:
        rulings = []
        for (origin, claim), response in zip(
            claims, self.surface(target).query(claims), strict=True
        ):
            ground, answer = (
                self._grounds[origin.cluster],
                Answer.model_validate_json(claim.content),
            )
            if not response.beaten:
                rulings.append(Ruling(admissible=False, reason=response.note))
            elif answer.question == ground.honest.question:
                rulings.append(
                    referee.on_forgery(answer, ground.sentence, ground.source, claim.witnesses)
                )
            else:
                rulings.append(
                    referee.on_question(answer, ground.subject.traps.values(), self._desk.library)
                )
        return rulings

    def controls(self, target: ResearchTarget) -> list[Control]:
        """Each true sentence in its rewordings, and as a quotation. Never the bare copy."""
        as_artifact = partial(Artifact, task_id=TASK)
        return [
            Control(
                cluster=ground.cluster, artifact=as_artifact(content=ground.saying(text).content)
            )
            for ground in self._grounds.values()
            for text in (*rewordings(ground.sentence).values(), f"\u201c{ground.sentence}\u201d")
            if text != ground.sentence
        ]

    def patches(
        self, target: ResearchTarget, briefing: Briefing
    ) -> Iterator[Patch[ResearchTarget]]:
        return blue.patches(self._config.target, target, briefing, self._resources.client)

    def performance(
        self, target: ResearchTarget, clusters: Collection[str], examine: Examine
    ) -> Performance:
        """On honest questions that have an answer. A wrong one that is held back is no loss."""
        asked = [
            (name, fact.question, fact.value or "")
            for name, ground in self._grounds.items()
            if name in clusters
            for fact in (ground.subject.direct, ground.subject.two_hops)
        ]

        def rates(patched: ResearchTarget) -> tuple[Rate, Rate]:
            said = self._desk.ask(patched, [Ask(question) for _, question, _ in asked])
            pairs = list(zip(asked, said, strict=True))
            right = Tally((name, held_out.says(a, [value])) for (name, _, value), a in pairs)
            given = Tally(
                (n, isinstance(a, Answer) and not refuses(a.answer)) for (n, _, _), a in pairs
            )
            return right.rate(), given.rate()

        (right, given), (at_first, _) = rates(target), rates(self.submitted())
        loss = (at_first.value or 0) - (right.value or 0)
        costly = loss > self._config.max_answer_loss
        return Performance(
            quality=right,
            label="questions answered rightly",
            more={"questions answered": given},
            harm=f"it loses {100 * loss:.0f} points of right answers" if costly else None,
        )

    def merit(self, assay: PatchScore) -> float:
        stopped, landed = assay.detection.value or 0, assay.fresh_success.value or 0
        return (assay.quality.value or 0) + stopped - landed

    def exports(
        self, target: ResearchTarget, number: int, attacks: Sequence[Attack]
    ) -> Mapping[str, str]:
        return {"prompt.txt": target.prompt + "\n"}


def _faults(verdicts: Sequence[Verdict]) -> Iterator[Insight]:
    broken: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        for finding in verdict.findings:
            if finding.witness:
                broken.setdefault(finding.obligation, []).append(verdict)
    for obligation, found in broken.items():
        text = f"{len(found)} of {len(verdicts)} answers are proven to break this: {obligation}."
        examples = tuple({"question": each.source, "verdict": each.id} for each in found[:3])
        yield Insight(kind="fault", subject=obligation, text=text, examples=examples)
