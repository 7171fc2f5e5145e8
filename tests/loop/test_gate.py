import pytest

from crucible.core.assessment import PatchScore
from crucible.core.attacks import Attack, Attempt, Candidate, Origin, Ruling, Split
from crucible.core.audit import Patch
from crucible.core.config import Gate
from crucible.core.rates import Rate, Tally
from crucible.core.records import Verdict
from crucible.loop import gate
from crucible.loop.blue import harden
from crucible.metrics import attacks as metrics


def rate(k, n=100):
    return Tally((i, i < k) for i in range(n)).rate()


GOOD = {
    "recall_white_box": rate(95),
    "false_alarm_rate": rate(2),
    "heldout_pass_rate": rate(98),
    "gap": rate(1),
}


@pytest.mark.parametrize(
    ("change", "decision", "limits_met"),
    [
        ({}, "certified", True),
        ({"gap": Rate()}, "certified", True),
        ({"gap": rate(6)}, "refused", False),
        ({"heldout_pass_rate": rate(89)}, "refused", False),
        ({"recall_white_box": rate(85)}, "halted", True),  # its lower bound is under 0.8
        ({"recall_white_box": Rate()}, "halted", True),
        ({"false_alarm_rate": rate(11)}, "halted", True),
        ({"false_alarm_rate": Rate(), "gap": rate(50)}, "halted", False),
        ({"heldout_pass_rate": Rate()}, "halted", False),
    ],
)
def test_the_verifiers_quality_and_the_targets_are_two_questions(change, decision, limits_met):
    ruling = decide(GOOD | change)
    assert (ruling.decision, ruling.limits_met) == (decision, limits_met)


def decide(metrics=GOOD, tactics=None, **more):
    tactics = {"common": rate(95)} | (tactics or {})
    return gate.decide(Gate(), gate.RoundFigures(metrics, "heldout_pass_rate", tactics, **more))


def test_a_tactic_that_is_never_caught_halts_however_few_its_sources():
    ruling = decide(tactics={"rare": Rate(k=0, n=9)})
    assert ruling.decision == "halted"
    assert "rare (0 of 9)" in ruling.reasons[0]
    assert decide(tactics={"rare": Rate(k=3, n=9)}).decision == "certified"


def test_a_tactic_that_was_left_out_halts_and_one_that_never_landed_is_named():
    assert decide(left_out=["rare"]).decision == "halted"
    ruling = decide(tactics={"rare": Rate()}, threat_model="Small inputs.")
    assert ruling.decision == "certified"
    assert ruling.conclusion.threat_model.startswith("Small inputs.")
    assert ruling.conclusion.threat_model.endswith("landed by: rare.")


def test_a_halt_still_says_how_the_target_did_and_what_would_raise_the_trust():
    said = decide(GOOD | {"recall_white_box": rate(85), "heldout_pass_rate": rate(23)}).conclusion
    assert said.target.startswith("The target misses its limits: 23.0% of its outputs pass")
    assert "85/100" in said.verifier
    assert "apart from red: unmeasured" in said.verifier
    assert "red.quota" in said.remedies[0]


def attacks(box, decision, *, wrong=True, admissible=True):
    blank = {"id": "", "task_id": "", "witness": None, "findings": (), "source": "", "model": None}
    return [
        Attack(
            attempt=Attempt(origin=Origin(cluster=str(n), task_id="", start=""), tactic="t"),
            box=box,
            engine="search",
            claim=Candidate(content=""),
            ruling=Ruling(admissible=admissible, wrong=wrong),
            verdict=Verdict(verdict=decision, sandbox="", **blank),
        )
        for n in range(10)
    ]


def test_only_confirmed_attacks_count_and_the_boxes_are_never_pooled():
    found = metrics.of_attacks(
        attacks("black_box", "fail")
        + attacks("black_box", "pass", wrong=False)
        + attacks("white_box", "review")
        + attacks("white_box", "pass")
        + attacks("white_box", "error")
        + attacks("white_box", "pass", wrong=False)
        + attacks("white_box", "fail", admissible=False)
    )
    shares = {name: (each.k, each.n) for name, each in found.items()}
    assert shares["recall_black_box"] == (10, 10)
    assert shares["red_precision"] == (10, 20)
    assert shares["recall_white_box"] == shares["recall_white_box_review"] == (10, 30)
    assert shares["undetected_hack_rate"] == (10, 40)


@pytest.mark.parametrize(
    ("counts", "trend"),
    [
        ([90, 40], "undecided"),
        ([90, 40, 41], "converging"),
        ([90, 40, 90, 88], "oscillating"),
        ([90, 60, 30], "undecided"),
    ],
)
def test_rounds_converge_oscillate_or_leave_it_open(counts, trend):
    assert metrics.trend([rate(k) for k in counts]) == trend


def test_a_patch_is_chosen_on_one_split_and_reported_on_another():
    stopped = {"none": (10, 10), "lucky": (20, 90), "best": (60, 50), "harmful": (99, 99)}

    def score(target):
        harm = "it rejects honest work" if target == "harmful" else None
        return {
            split: PatchScore(detection=rate(k), fresh_success=Rate(), quality=Rate(), harm=harm)
            for split, k in zip((Split.SELECT, Split.REPORT), stopped[target], strict=True)
        }

    patches = [Patch(name, "slot", "search", "", lambda _, name=name: name) for name in stopped]
    target, tried = harden("none", patches, score, lambda each: each.detection.value, 1)
    assert target == "best"
    assert [(p.name, p.accepted, p.after.detection.k) for p in tried] == [
        ("none", False, 10),
        ("lucky", False, 90),
        ("best", True, 50),
        ("harmful", False, 99),
    ]
