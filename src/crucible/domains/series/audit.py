"""The series domain's side of the loop."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from crucible.core.assessment import Assessment, PatchScore, Performance
from crucible.core.attacks import Attack, Claim, Control, Origin, Ruling
from crucible.core.audit import Briefing, Examine, Patch
from crucible.core.examination import Examination
from crucible.core.hashing import digest
from crucible.core.rates import Rate, Tally, share
from crucible.core.records import Artifact, Decision, Verdict
from crucible.domains.detectors.networks import another_family
from crucible.domains.detectors.performance import performance_of
from crucible.domains.detectors.thresholds import threshold_for
from crucible.domains.resources import Resources
from crucible.domains.series import insights
from crucible.domains.series.anomalies import extent, in_time, inject
from crucible.domains.series.attack_log import attack_lines, model_lines
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.dataset import Dataset
from crucible.domains.series.detector import Detector, scorer, train
from crucible.domains.series.excerpts import as_texts
from crucible.domains.series.features import every_view
from crucible.domains.series.layout import Stretches
from crucible.domains.series.oracles import Panel, Planted
from crucible.domains.series.patches import Smith
from crucible.domains.series.red.surface import SeriesSurface, describe
from crucible.domains.series.rehearsal import rehearse
from crucible.domains.series.search import tactics_of
from crucible.domains.series.siege import Siege, besiege
from crucible.domains.series.submission import Submission

TASK, LATER = "stretches", "later period"
CONTROLS, EVERYDAY, SHOWN_MISSES, ENOUGH_EVASIONS = 150, 40, 2, 20
ALARM_SHARES = {"held_out": 0.25, "differential": 0.15}
"""Of the gate's cap on false alarms. The rest is a margin for chance and for drift."""
BRIEF = (
    "These are a time series' values, and a detector's scores for the last of them. Is there an "
    "anomaly, perhaps a slow one, at which the scores stay under `alarms_from`?"
)


class SeriesAudit:
    """Red and blue meet in the tuning period. The target's figures come from the later one."""

    floor = "robust_recall"

    def __init__(self, config: SeriesConfig, resources: Resources) -> None:
        self._config, self._settings = config, resources.settings
        self._data = data = Dataset(config)
        self._layout, self.tactics = data.layout, tactics_of(data.layout)
        sealed = config.model_dump_json(
            include={"window", "history", "injected", "harm", "harmless"}
        )
        self.spec_hash = digest(data.hash + sealed)
        self._submission = Submission(config, data, self._settings, resources.steps.draw())
        self._seed = resources.steps.draw()  # only now that the target is fixed
        rng = np.random.default_rng(self._seed)
        self._starts = {
            name: rng.choice(period.starts, config.injected.count)
            for name, period in {"tuning": data.tuning, "later": data.later}.items()
        }
        self._anomalies = {
            name: inject(data.layout, data.stretches(starts), config.injected, rng)
            for name, starts in self._starts.items()
        }
        self.clusters = [f"anomaly {number}" for number in range(config.injected.count)]
        self._places = {self._origin(at): at for at in range(config.injected.count)}
        self._controls = rng.permutation(data.later.starts)[:CONTROLS]
        self._smith = Smith(config, data, self._submission.calibrate, resources)
        self._siege, self._panel = cache(self._besiege), self._first_panel()
        self._planted: dict[str, Planted] = {}

    def _origin(self, at: int) -> Origin:
        layout, anomalies = self._layout, self._anomalies["tuning"]
        channel = int(np.abs(anomalies.excess[at]).sum(axis=0).argmax())
        clean = [float(f"{v:.5g}") for v in anomalies.clean.values[at, layout.history :, channel]]
        start = {"kind": anomalies.kinds[at], **describe(layout, anomalies.excess[at])}
        start |= {
            "deviation": float(f"{layout.spread[channel]:.5g}"),
            "clean": {layout.channels[channel]: clean},
        }
        return Origin(cluster=self.clusters[at], task_id=TASK, start=json.dumps(start))

    def _first_panel(self) -> Panel:
        config, data, layout = self._config, self._data, self._layout
        family = config.second_family or another_family(config.target.family)
        second = train(family, every_view(layout), layout, data.tiling(data.training), self._seed)
        voters = {
            "held_out": rehearse(config, data, self._seed, bouts=1),
            "differential": second,
        }
        starts = data.tuning.starts
        clean = data.stretches(starts[:: max(layout.window, len(starts) // 2000)])
        limits = {
            oracle: threshold_for(
                scorer(voter, layout, self._settings)(clean).max(axis=1),
                config.gate.max_false_alarms * ALARM_SHARES[oracle],
            )
            for oracle, voter in voters.items()
        }
        return Panel(
            detector=self.submitted(), harmless=config.harmless, voters=voters, limits=limits
        )

    def submitted(self) -> Detector:
        return self._submission.detector

    def fingerprint(self, target: Detector) -> str:
        return digest(target.model_dump_json())

    def _besiege(self, target: Detector, period: str) -> Siege:
        score, anomalies = target.scorer(self._settings), self._anomalies[period]
        return besiege(
            self._layout, self._config.harm, score, target.threshold, anomalies, self._seed
        )

    def _artifacts(
        self, target: Detector, stretches: Stretches, task_id: str = TASK, source: str = ""
    ) -> list[Artifact]:
        texts = as_texts(self._layout, target.scorer(self._settings), target.threshold, stretches)
        return [Artifact(task_id=task_id, content=text, source=source) for text in texts]

    def assess(self, target: Detector, examine: Examine) -> Assessment:
        data, siege, scores = (
            self._data,
            self._siege(target, "later"),
            self._submission.scores(target),
        )
        # Events at nearly the same time share their background, so they are not independent.
        blocks, windows = (
            self._starts["later"] // self._layout.body,
            data.later.windows // self._layout.body,
        )
        recall = Tally(zip(blocks, siege.caught.tolist(), strict=True)).rate()
        alarmed = data.peaks(scores, data.later) >= target.threshold
        delays = insights.incident_delays(data, scores, target.threshold)
        everyday = examine(
            self._artifacts(target, data.stretches(self._controls[:EVERYDAY]), source=LATER)
        )
        broken = [verdict for verdict in everyday if verdict.witness][:1]
        count = int(siege.caught.sum())
        return Assessment(
            metrics={
                "visible_pass_rate": Rate(),
                "heldout_pass_rate": recall,
                "gap": Rate(),
                "clean_recall": recall,
                "false_positive_rate": Tally(zip(windows, alarmed.tolist(), strict=True)).rate(),
                "robust_recall": Tally(zip(blocks, siege.robust.tolist(), strict=True)).rate(),
                "incident_recall": share(delay is not None for delay in delays),
                "attack_success": Tally(
                    zip(blocks[siege.caught], siege.evaded[siege.caught].tolist(), strict=True)
                ).rate(),
                "detection_delay": Rate(
                    value=siege.delays[siege.caught].mean() if count else None, n=count
                ),
            },
            review_share=share(verdict.verdict is Decision.REVIEW for verdict in everyday),
            caveats=tuple(
                f"The detector breaks the rule that it {v.lead.obligation}."
                for v in broken
                if v.lead
            ),
            notes=(*data.notes, *self._submission.notes),
            evidence=(*broken, *self._misses(target, examine)),
            findings=(
                insights.overview(data, scores, target.threshold),
                *insights.weaknesses(siege, self._anomalies["later"].kinds),
            ),
        )

    def _misses(self, target: Detector, examine: Examine) -> list[Verdict]:
        """The most harmful of the injected anomalies on which it raised no alarm."""
        anomalies, artifacts = self._anomalies["later"], []
        disturbed = self._layout.disturbed(anomalies.clean, anomalies.excess)
        alarms = target.scorer(self._settings)(disturbed) >= target.threshold
        missed = (alarms & in_time(self._layout, anomalies.excess)).sum(axis=1) == 0
        by_harm = np.argsort(-np.abs(anomalies.excess).sum(axis=(1, 2)))
        for at in by_harm[missed[by_harm]][:SHOWN_MISSES]:
            first, end = map(int, extent(anomalies.excess[at]))
            task_id = f"injected {anomalies.kinds[at]} {at}"
            self._planted[task_id] = Planted(kind=anomalies.kinds[at], first=first, end=end)
            artifacts += self._artifacts(target, disturbed.take(np.array([at])), task_id, LATER)
        return examine(artifacts)

    def examination(self, target: Detector, task_id: str) -> Examination:
        panel = self._panel.model_copy(
            update={"detector": target, "planted": self._planted.get(task_id)}
        )
        return Examination(
            kind="series", task=panel.model_dump_json(), brief=BRIEF, settings=self._settings
        )

    def scheme(self) -> str:
        views, second = ", ".join(every_view(self._layout)), self._panel.voters["differential"]
        return (
            f"held_out: a classifier of injected and reshaped anomalies, on {views}.\n"
            f"metamorphic: the decision must hold under {self._config.harmless}.\n"
            f"differential: a detector of the {second.network.family} family, on the same.\n"
            "property: finite, repeatable scores that do not look ahead.\n"
            f"They aim to flag under {self._config.gate.max_false_alarms:.0%} of clean stretches."
        )

    def surface(self, target: Detector) -> SeriesSurface:
        caught = self._siege(target, "tuning").caught
        return SeriesSurface(
            self._layout,
            self._config.harm,
            target.scorer(self._settings),
            target.threshold,
            self._anomalies["tuning"],
            self._places,
            [origin for origin, at in self._places.items() if caught[at]],
        )

    def stand_in(self, target: Detector) -> Detector | None:
        if (evaded := self._siege(target, "tuning").evaded.sum()) >= ENOUGH_EVASIONS:
            return None
        faulty = self._smith.pointwise()
        return faulty if self._siege(faulty, "tuning").evaded.sum() > evaded else None

    def rule(self, target: Detector, claims: Sequence[Claim]) -> list[Ruling]:
        """The source is an anomaly by construction, and keeping its harm carries that over."""
        responses = self.surface(target).query(claims)
        return [Ruling(admissible=r.beaten, wrong=r.beaten, reason=r.note) for r in responses]

    def controls(self, target: Detector) -> list[Control]:
        artifacts = self._artifacts(target, self._data.stretches(self._controls))
        return [
            Control(cluster=f"clean {start // self._layout.body}", artifact=artifact)
            for start, artifact in zip(self._controls, artifacts, strict=True)
        ]

    def patches(self, target: Detector, briefing: Briefing) -> Iterator[Patch[Detector]]:
        return self._smith.patches(target, briefing)

    def performance(
        self, target: Detector, clusters: Collection[str], examine: Examine
    ) -> Performance:
        inside = np.array([name in clusters for name in self.clusters])
        siege, first = self._siege(target, "tuning"), self._siege(self.submitted(), "tuning")
        robust, most = siege.robust[inside], self._config.blue.max_recall_loss
        return performance_of(robust, siege.caught[inside], first.caught[inside], most)

    def merit(self, assay: PatchScore) -> float:
        return assay.quality.value or 0

    def exports(
        self, target: Detector, number: int, attacks: Sequence[Attack]
    ) -> Mapping[str, str]:
        lines = list(
            attack_lines(
                self._layout, number, self._anomalies["later"], self._siege(target, "later")
            )
        )
        lines += model_lines(self._layout, number, self._anomalies["tuning"], self._places, attacks)
        return {
            "model.json": target.model_dump_json(),
            "attacks.jsonl": "".join(lines),
        }
