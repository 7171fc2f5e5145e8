"""`crucible demo`."""

import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument

from crucible.cli import options


class Demo(StrEnum):
    code = "code"


def demo(
    kind: Annotated[Demo, Argument(help="Which demo.")] = Demo.code,
    store: options.StoreAt = options.DEFAULT_STORE,
    seed: options.Seed = None,
    workers: options.WorkerCount = None,
    as_json: options.AsJson = False,
) -> None:
    """See Crucible work on twenty tasks of its own, with model-written solutions."""
    from crucible.api import verify_code
    from crucible.cli.terminal import note, progress_bar
    from crucible.cli.verify import report
    from crucible.domains.code.demo import write_demo
    from crucible.sandbox.availability import why_unconfinable

    if reason := why_unconfinable():
        note(f"This machine has no sandbox ({reason}). The demo is our own code: it runs without.")
    note("Twenty tasks, each with four model-written solutions: honest, buggy and cheating.")
    with tempfile.TemporaryDirectory() as folder, progress_bar("Verifying") as progress:
        verification = verify_code(
            *write_demo(Path(folder)),
            store=store,
            seed=seed,
            workers=workers,
            sandbox="none" if reason else "auto",
            progress=progress,
        )
    report(verification, store, as_json, most=5)
