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


_DOMAINS = {Demo.fraud: "tabular"}


def demo(
    kind: Annotated[Demo, Argument(help="Which demo.")] = Demo.code,
    rounds: options.Rounds = None,
    store: options.StoreAt = options.DEFAULT_STORE,
    seed: options.Seed = None,
    workers: options.WorkerCount = None,
    as_json: options.AsJson = False,
) -> None:
    """See the whole loop on an example of Crucible's own."""
    from crucible.cli import run_view
    from crucible.cli.run import run_with_progress
    from crucible.cli.terminal import note
    from crucible.sandbox.availability import why_unconfinable

    if reason := why_unconfinable():
        note(f"This machine has no sandbox ({reason}). The demo is our own code: it runs without.")
    example = import_module(f"crucible.domains.{_DOMAINS.get(kind, kind)}.demo")
    note(example.ABOUT)
    with tempfile.TemporaryDirectory() as folder:
        result = run_with_progress(
            example.write_config(Path(folder)),
            rounds=rounds,
            store=store,
            seed=seed,
            workers=workers,
            sandbox="none" if reason else "auto",
        )
    run_view.show_run(result, as_json, store)
    raise Exit(130 if result.status == "interrupted" else 0)
