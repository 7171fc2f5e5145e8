"""`crucible run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from crucible.cli import options

if TYPE_CHECKING:
    from crucible.metrics.results import RunResult


def run(
    config: Annotated[
        Path | None, Argument(help="By default crucible.yaml, which `init` writes.")
    ] = None,
    rounds: options.Rounds = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="It plays red, blue and the judge.")
    ] = None,
    router: options.UseRouter = False,
    router_recall: options.RouterRecall = None,
    as_json: options.AsJson = False,
    store: options.StoreAt = options.DEFAULT_STORE,
    seed: options.Seed = None,
    workers: options.WorkerCount = None,
    cluster: options.ClusterAt = None,
    resume: options.Resume = None,
    sandbox: options.SandboxChoice = options.Confinement.auto,
) -> None:
    """Attack the target and the verifier, harden the target, and certify, refuse or halt."""
    from crucible.cli.run_view import exit_status, show_run

    chosen: dict[str, Any] = {"rounds": rounds, "model": model, "seed": seed, "workers": workers}
    chosen["router"] = router if router_recall is None else router_recall
    chosen |= {"cluster": cluster, "resume": resume}
    result = run_with_progress(config, store=store, sandbox=sandbox.value, **chosen)
    show_run(result, as_json, store)
    raise Exit(exit_status(result))


def run_with_progress(config: Any, **chosen: Any) -> "RunResult":
    from crucible import api
    from crucible.cli.terminal import note
    from crucible.loop.run import RunInterrupted

    try:
        return api.run(config, progress=note, **chosen)
    except RunInterrupted as interruption:
        return interruption.result
