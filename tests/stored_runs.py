"""One store with a code run and a fraud run, in which every user field is hostile."""

import html
import re
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import NamedTuple

import fraud
import pytest
from scripted import Scripted
from support import RIGHT, WRONG, family_config, write_lines

import crucible
from crucible.metrics.results import RunResult

HOSTILE = '=1+1 <img src=x onerror="document.title=7"> {{7*7}} #panic() *a* [b](//c) | ``` $x$'


class Runs(NamedTuple):
    store: Path
    code: RunResult
    fraud: RunResult


@pytest.fixture
def stored(tmp_path_factory):
    return _runs(tmp_path_factory.getbasetemp() / "stored_runs")


@cache  # each folder that imports the fixture would otherwise make its own
def _runs(folder):
    folder.mkdir()
    with chdir(folder):
        return Runs(folder / ".crucible", _code_run(), _fraud_run())


def _code_run():
    with Scripted(lambda _: {"reasons": HOSTILE, "opinion": "sound"}) as server:
        report = dict.fromkeys(("name", "owner", "purpose"), HOSTILE)
        red = {"quota": 4, "probes": 1, "tactics": ["lookup_table"]}
        config = family_config(count=4, red=red, report=report, models={"judge": server.model()})
        wrong = {"task_id": "total/0", "solution": f"{WRONG}# {HOSTILE}", "model": HOSTILE}
        rights = [{"task_id": f"total/{number}", "solution": RIGHT} for number in range(4)]
        write_lines("samples.jsonl", [wrong, *rights])
        return crucible.run(config, seed=1)


def _fraud_run():
    column = HOSTILE.replace("`", "")

    def make_hostile(frame):
        return frame.rename(columns={"km_from_home": column}).replace("online", HOSTILE)

    edits = fraud.EDITS | {column: None}
    report = {"name": "the fraud model"}
    config = fraud.config(change=make_hostile, edits=edits, rounds=1, report=report)
    return crucible.run(config, seed=1)


def words(markup):
    """A page's text, as a reader sees it."""
    markup = re.sub(r"<style>.*?</style>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def headline_figures(result):
    """Written out here from the numbers, so that each output is held to the same text."""
    names = ("robust_recall", "clean_recall", "recall_white_box", "false_alarm_rate")
    rates = [each.metrics[name] for each in result.rounds for name in names]
    return [f"{r.value:.1%} [{100 * r.low:.1f}, {100 * r.high:.1f}] {r.k}/{r.n}" for r in rates]
