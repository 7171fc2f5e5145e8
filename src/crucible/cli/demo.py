"""`crucible demo`."""

import tempfile
from enum import StrEnum
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit

from crucible.cli import options

if TYPE_CHECKING:
    from crucible.metrics.results import RunResult


class Demo(StrEnum):
    code = "code"
    fraud = "fraud"
    research = "research"
    series = "series"


_DOMAINS = {Demo.fraud: "tabular"}
_LONGEST_FIRST = (Demo.code, Demo.series, Demo.research, Demo.fraud)


def demo(
    kind: Annotated[Demo | None, Argument(help="Which demo. By default, all four.")] = None,
    rounds: options.Rounds = None,
    store: options.StoreAt = options.DEFAULT_STORE,
    seed: options.Seed = None,
    workers: options.WorkerCount = None,
    as_json: options.AsJson = False,
) -> None:
    """See the whole loop on an example of Crucible's own."""
    from crucible.cli import run_view
    from crucible.cli.terminal import note, say_json
    from crucible.core.errors import CrucibleError
    from crucible.execution.workers import Failure, Workers
    from crucible.sandbox.availability import why_unconfinable

    if reason := why_unconfinable():
        note(f"This machine has no sandbox ({reason}). The demo is our own code: it runs without.")
    sandbox = "none" if reason else "auto"
    chosen = {
        "rounds": rounds,
        "store": store,
        "seed": seed,
        "workers": workers,
        "sandbox": sandbox,
    }
    if kind:
        note(_example(kind).ABOUT)
        run_view.show_run(played := _play(chosen, kind, quiet=False), as_json, store)
        raise Exit(130 if played.status == "interrupted" else 0)
    note("Four demos run side by side, and each is shown as it ends. That takes a minute or two.")
    results = {}
    with Workers(min(2, workers or 2)) as lanes:  # three of them keep only one core busy
        for each, result in lanes.map(partial(_play, chosen), _LONGEST_FIRST):
            if isinstance(result, Failure):
                raise CrucibleError(f"The {each} demo failed: {result.reason}.")
            results[each] = result.model_dump(mode="json")
            note(f"{each.upper()}: {_example(each).ABOUT}")
            if not as_json:
                run_view.show_run(result, False, store)
    if as_json:
        say_json({each.value: results[each] for each in Demo})


def _example(kind: Demo) -> ModuleType:
    return import_module(f"crucible.domains.{_DOMAINS.get(kind, kind)}.demo")


def _play(chosen: dict[str, Any], kind: Demo, quiet: bool = True) -> "RunResult":
    from crucible.api import run
    from crucible.cli.run import run_with_progress

    with tempfile.TemporaryDirectory() as folder:
        config = _example(kind).write_config(Path(folder))
        return run(config, **chosen) if quiet else run_with_progress(config, **chosen)
