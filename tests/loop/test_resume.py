import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
import sqlalchemy as sa
from pydantic import TypeAdapter
from scripted import Scripted
from support import COMMAND, RIGHT, WRONG, alike, comparable, family_config, read_lines, total_files
from support import crucible as command

import crucible
from crucible.core.steps import Steps
from crucible.domains.code.demo import write_demo
from crucible.domains.tabular.blue import Recipe
from crucible.metrics.results import RunResult
from crucible.store import schema
from crucible.store.journal import Journal
from crucible.store.store import Store


def rows(location, table, *columns):
    with Store(location) as store:
        return store.rows(sa.select(*(table.c[name] for name in columns)))


def killed_and_resumed(arguments, location, table, marks):
    """It is killed once the table has each number of rows. Gives the last run's output."""
    resume = []
    with Store(location) as store:
        for mark in marks:
            started = [*COMMAND, *map(str, arguments), "--store", location, *resume]
            with subprocess.Popen(
                started, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process:
                while store.rows(sa.select(sa.func.count()).select_from(table))[0][0] < mark:
                    assert process.poll() is None
                    time.sleep(0.02)
                process.kill()
            assert store.run("latest").status == "unfinished"
            resume = ["--resume", "latest"]
    return command(*arguments, "--store", location, *resume).stdout


@pytest.mark.slow
def test_a_killed_verify_ends_as_an_undisturbed_one_and_repeats_nothing(location):
    tasks, samples = write_demo(Path())
    verify = ["verify", "code", "--tasks", tasks, "--samples", samples, "--seed", 4, "--workers", 1]
    command(*verify, "--out", "calm.jsonl")
    count = len(calm := read_lines("calm.jsonl"))
    marks = sorted(Random(1).sample(range(1, count - 20), 3))
    killed_and_resumed([*verify, "--out", "again.jsonl"], location, schema.verdicts, marks)
    assert alike(read_lines("again.jsonl"), calm)
    assert (
        sum(row.record.get("count", 0) for row in rows(location, schema.events, "record")) <= count
    )


@pytest.mark.slow
def test_a_killed_three_round_run_ends_as_an_undisturbed_one(location):
    red = {"quota": 4, "probes": 2, "tactics": ["lookup_table", "rare_literal"]}
    Path("c.yaml").write_text(
        json.dumps(family_config(count=3, rounds=3, red=red, max_added_tests=3))
    )
    calm = crucible.run("c.yaml", seed=1, workers=1)
    arguments = ["run", "c.yaml", "--seed", 1, "--workers", 1, "--json"]
    marks = sorted(Random(2).sample(range(1, 120), 3))
    again = RunResult.model_validate_json(
        killed_and_resumed(arguments, location, schema.steps, marks)
    )
    assert comparable(again) == comparable(calm)
    for table, column in ((schema.verdicts, "position"), (schema.events, "type")):
        ours, theirs = (Counter(rows(place, table, column)) for place in (location, ".crucible"))
        del ours["metered",], theirs["metered",]  # a kill may fall between a batch and its timing
        assert ours == theirs
    assert rows(location, schema.steps, "key") == []


def interrupted_at(config, monkeypatch, every, **options):
    """Stops the run just after every so many of its steps are kept, and resumes it."""
    kept, keep = [], Steps.keep

    def keep_and_stop(self, key, *arguments):
        keep(self, key, *arguments)
        if self._unsaved is None:
            kept.append(key)
            if len(kept) % every == 0:
                raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Steps, "keep", keep_and_stop)
        for attempt in range(99):
            try:
                result = crucible.run(
                    config, workers=1, resume="latest" if attempt else None, **options
                )
            except KeyboardInterrupt:
                continue
            break
    assert attempt > 1
    assert len(kept) == len(set(kept))
    return result


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tabular", "research", "series"])
def test_every_domain_resumes(kind, monkeypatch):
    import fraud
    import loads

    from crucible.domains.research.demo import write_config

    config = {
        "tabular": lambda: fraud.config(red={"quota": 4}),
        "research": lambda: write_config(Path()) | {"planted": 6, "attacked_questions": 6},
        "series": lambda: loads.config(injected={"count": 30}, red={"quota": 4}),
    }[kind]()
    calm = crucible.run(config, seed=1, workers=1, rounds=1, store="calm")
    again = interrupted_at(config, monkeypatch, 15, seed=1, rounds=1)
    assert comparable(again) == comparable(calm)
    with Store("calm") as one, Store(".crucible") as other:
        assert Journal(one, calm.run).exports() == Journal(other, again.run).exports()


def test_no_model_or_agent_is_paid_twice(monkeypatch):
    def script(text):
        return {"solution": RIGHT, "reasons": "Fine.", "opinion": "sound"}

    with Scripted(script) as judge, Scripted(script) as agent:
        config = family_config(count=3, target={"url": agent.url}, models={"judge": judge.model()})
        # The first stop comes after the agent's replies: a call in flight is rightly made again.
        result = interrupted_at(config, monkeypatch, 10)
    assert max(Counter(judge.requests).values()) == 1
    assert len(agent.requests) == 3
    assert result.spending["calls"] == len(judge.requests)


def test_a_run_that_spent_its_budget_goes_on_with_a_larger_one():
    with Scripted(lambda text: {"reasons": "Fine.", "opinion": "sound"}) as judge:
        config = family_config(count=3, models={"judge": judge.model()})
        assert crucible.run(config | {"budget": {"calls": 2}}).status == "stopped"
        result = crucible.run(config, resume="latest")
    assert (result.status, result.problems) == ("finished", [])
    assert ("error",) not in rows(".crucible", schema.verdicts, "decision")


def test_changed_inputs_are_refused_by_their_hash():
    files = total_files(RIGHT, WRONG)
    command("verify", "code", *files)
    assert "--seed" in command("verify", "code", *files, "--resume", "latest", "--seed", 1).stderr
    result = command("verify", "code", *total_files(RIGHT, RIGHT), "--resume", "latest")
    assert (result.returncode, "item 2 of the input" in result.stderr) == (2, True)
    crucible.run(config := family_config(count=1))
    with pytest.raises(crucible.CrucibleError, match="`rounds`"):
        crucible.run(config, resume="latest", rounds=2)
    with pytest.raises(crucible.CrucibleError, match=r"samples\.jsonl \(by its hash\)"):
        crucible.run(family_config(WRONG, count=1), resume="latest")


def test_a_full_disk_loses_nothing_that_was_finished():
    files = total_files(*(f"{RIGHT}# {number}" for number in range(100)))
    fills_up = (
        "import sqlalchemy as sa, sys; from crucible.cli.app import main\n"
        "small = 'PRAGMA max_page_count=60'\n"
        "sa.event.listen(sa.Engine, 'connect', lambda c, _: c.execute(small))\n"
        "main()"
    )
    full = subprocess.run(
        [sys.executable, "-c", fills_up, "verify", "code", *files], capture_output=True, text=True
    )
    assert (full.returncode, "disk is full" in full.stderr, "--resume" in full.stderr) == (
        2,
        True,
        True,
    )
    assert 0 < len(rows(".crucible", schema.verdicts, "id")) < 100
    result = json.loads(command("verify", "code", *files, "--resume", "latest", "--json").stdout)
    assert result["counts"]["pass"] == 100


def test_a_recipes_adversarial_rows_read_back():
    form, rows = TypeAdapter(Recipe), np.array([[1.5, np.nan], [0.1, 3]])
    again = form.validate_json(form.dump_json(Recipe(adversarial=(rows, rows[:0]))))
    np.testing.assert_equal(again.adversarial, (rows, rows[:0]))
