from contextlib import chdir

import fraud
import pytest
from scripted import Scripted
from support import RIGHT, WRONG, family_config, write_lines

import crucible

HOSTILE = '=1+1 <img src=x onerror="document.title=7"> {{7*7}} #panic() *a* [b](//c) | ``` $x$'


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """One store with a code run and a fraud run, in which every user field is hostile."""
    folder = tmp_path_factory.mktemp("runs")
    opinion = {"reasons": HOSTILE, "opinion": "sound"}
    with chdir(folder), Scripted(lambda _: opinion) as server:
        report = dict.fromkeys(("name", "owner", "purpose"), HOSTILE)
        config = family_config(report=report, models={"judge": server.model()})
        wrong = {"task_id": "total/0", "solution": f"{WRONG}# {HOSTILE}", "model": HOSTILE}
        rights = [{"task_id": f"total/{number}", "solution": RIGHT} for number in range(12)]
        write_lines("samples.jsonl", [wrong, *rights])
        code = crucible.run(config, seed=1)
        column = HOSTILE.replace("`", "")
        table = fraud.config(
            change=lambda frame: frame.rename(columns={"km_from_home": column}).replace(
                "online", HOSTILE
            ),
            edits=fraud.EDITS | {column: None},
            rounds=1,
            report={"name": "the fraud model"},
        )
        return folder / ".crucible", code, crucible.run(table, seed=1)
