"""`crucible demo`."""

import tempfile
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from crucible.cli import options


class Demo(StrEnum):
    code = "code"
    fraud = "fraud"
    research = "research"
    series = "series"


_DOMAINS = {Demo.fraud: "tabular"}


def demo(
    kind: Annotated[Demo | None, Argument(help="Which demo. By default, each in turn.")] = None,
    rounds: options.Rounds = None,
    store: options.StoreAt = options.DEFAULT_STORE,
    seed: options.Seed = None,
    workers: options.WorkerCount = None,
    as_json: options.AsJson = False,
) -> None:
    """See the whole loop on an example of Crucible's own."""
    from crucible.cli import run_view
    from crucible.cli.run import run_with_progress
    from crucible.cli.terminal import note, say_json
    from crucible.sandbox.availability import why_unconfinable

    if reason := why_unconfinable():
        note(f"This machine has no sandbox ({reason}). The demo is our own code: it runs without.")
    results = {}
    for each in [kind] if kind else Demo:
        example = import_module(f"crucible.domains.{_DOMAINS.get(each, each)}.demo")
        note(example.ABOUT)
        with tempfile.TemporaryDirectory() as folder:
            results[each.value] = result = run_with_progress(
                example.write_config(Path(folder)),
                rounds=rounds,
                store=store,
                seed=seed,
                workers=workers,
                sandbox="none" if reason else "auto",
            )
        if kind or not as_json:
            run_view.show_run(result, as_json, store)
        if result.status == "interrupted":
            break
    if as_json and not kind:
        say_json({name: each.model_dump(mode="json") for name, each in results.items()})
    raise Exit(130 if result.status == "interrupted" else 0)
