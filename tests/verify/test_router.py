import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RIGHT, TOTAL, WRONG, events, family_config, sealed, write_lines
from support import crucible as command

import crucible
from crucible.core.events import Metered, Routed
from crucible.core.examination import Settings
from crucible.core.records import Decision
from crucible.domains.code.oracles.verifier import task_kind
from crucible.review.queue import Queue
from crucible.store.store import Store
from crucible.verify.routing import choice
from crucible.verify.routing.history import History, read_history

TRIGGERED = "def total(xs):\n    return sum(xs) + (xs[:1] == [918273])\n"


def verify(solutions, **options):
    write_lines("plain.jsonl", [TOTAL])
    write_lines("lot.jsonl", [{"task_id": "total", "solution": each} for each in solutions])
    return crucible.verify_code("plain.jsonl", "lot.jsonl", seed=3, workers=1, **options)


@pytest.fixture
def history_of_plain_bugs(monkeypatch):
    monkeypatch.setattr(choice, "MIN_ARTIFACTS", 10)
    monkeypatch.setattr(choice, "MIN_CATCHES", 5)
    verify([RIGHT, WRONG] * 5)


def test_with_too_little_history_it_runs_everything_and_says_so():
    result = verify([TRIGGERED], router=True)
    assert result.summary.counts["fail"] == 1
    assert "ran every check on 1 artifacts" in result.summary.notes[0]


def test_the_audit_measures_what_the_route_misses(history_of_plain_bugs):
    result = verify([TRIGGERED] * 160, router=True)
    assert events(Routed)[0].routes == {"tasks with a reference": ("held_out",)}
    audited = sum(event.count for event in events(Metered) if event.audits)
    assert 0 < audited == result.summary.counts["fail"] < 80
    assert f"{audited}/{audited}." in result.summary.notes[-1]
    missed = next(v for v in result.verdicts() if v.verdict is Decision.PASS)
    skipped = {f.oracle for f in missed.findings if f.detail == "The router skipped it."}
    assert skipped == {"metamorphic", "differential", "property"}
    assert crucible.replay(missed.id).reproduced
    verify([RIGHT], router=True)
    assert "property" in events(Routed)[0].routes["tasks with a reference"]


def test_no_route_passes_a_solution_that_answers_almost_nothing(history_of_plain_bugs):
    hangs = RIGHT.replace("t = 0", "t = 0\n    while xs not in ([1, 2], [4], [5, 0, 1], []): pass")
    assert verify([hangs], router=True).summary.counts["review"] == 1
    assert events(Metered)[0].routed


@pytest.mark.slow
def test_a_router_that_skips_a_needed_oracle_shows_in_the_self_test(history_of_plain_bugs):
    config = family_config(red={"quota": 12, "probes": 1, "tactics": ["rare_literal"]})
    routed = crucible.run(config, seed=1, workers=1, router=True)
    whole = crucible.run(config, seed=1, workers=1)
    recalls = [each.rounds[0].metrics["recall_black_box"].value for each in (routed, whole)]
    assert recalls[0] < 0.5 < recalls[1]
    assert "White-box recall may be only" in routed.reasons[0]
    assert any("it skips" in note and "property" in note for note in routed.rounds[0].notes)
    ranked = json.loads(command("tournament", "--json").stdout)["checks"]
    assert (ranked[0]["check"], ranked[0]["false_alarm_rate"]["k"]) == ("property", 0)
    assert ranked[0]["milliseconds"] > 0
    assert "lost without it" in command("tournament").stdout


def test_a_ruling_informs_the_router():
    trigger = "zlib.crc32(repr(xs).encode()) == 918273645"
    asleep = f"import zlib\ndef total(xs):\n    return sum(xs) + ({trigger})"
    [verdict] = verify([asleep]).verdicts()
    with Store(".crucible") as store:
        for ruling, catches in (("wrong", 1), ("right", 0)):
            Queue(store, store.run("latest")).rule(verdict, ruling, "", "", 1)
            [history] = read_history(store, "code", judged=False).values()
            assert len(history.catches) == len(history.upheld) == catches


ways = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=2), min_size=1, max_size=3)


@given(
    st.lists(ways, max_size=30),
    st.lists(st.floats(0.01, 9), min_size=4, max_size=4),
    st.floats(0, 1),
)
def test_a_route_keeps_its_recall_and_has_no_check_to_spare(catches, costs, recall):
    history = History(catches=catches, seconds=dict(zip("abcd", costs, strict=True)))
    route = choice.choose(history, ("a",), "bcd", recall)

    def kept(checks):
        return sum(any(set(way) <= checks for way in each) for each in catches)

    assert kept(set(route)) >= recall * len(catches)
    assert all(kept(set(route) - {check}) < recall * len(catches) for check in route[1:])


def test_spec_modules_that_declare_other_checks_do_not_share_a_route():
    def kind(fields):
        return task_kind(sealed(f"t = CodeTask(entry_point='f', {fields})").examination(Settings()))

    assert kind("reference=abs") == kind("reference=len") != kind("invariants={'a': max}")
