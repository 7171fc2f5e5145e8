"""`crucible runs` and `crucible replay`."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from crucible.cli import options

if TYPE_CHECKING:
    from crucible.core.runs import Run


def runs(
    run: Annotated[str | None, Argument(help="A run's id, or `latest`, to see it whole.")] = None,
    store: options.StoreAt = options.DEFAULT_STORE,
    as_json: options.AsJson = False,
) -> None:
    """List the stored runs, or show one."""
    from crucible.cli.terminal import say, say_json, say_table
    from crucible.store.store import Store

    if run:
        return _show_run(run, store, as_json)
    found = []
    if Store.exists(store):
        with Store(store) as opened:
            found = opened.runs()
    if as_json:
        say_json({"runs": [each.model_dump(mode="json") for each in found]})
    elif found:
        say_table(["run", "started (UTC)", "command", "status", "result"], map(_row, found))
    else:
        say("No runs yet: try `crucible demo code`.")
    return None


def _row(run: "Run") -> list[str]:
    counts = ", ".join(f"{n} {name}" for name, n in run.result.get("counts", {}).items() if n)
    result = run.result.get("decision", counts or run.result.get("name", "")) + " (unconfined)" * (
        run.sandbox == "none"
    )
    started = run.started[:16].replace("T", " ")
    return [run.id, started, f"{run.command} {run.kind}", run.status, result]


def _show_run(name: str, store: str, as_json: bool) -> None:
    from crucible.cli.run_view import show_run
    from crucible.cli.verify import report
    from crucible.metrics.results import RunResult
    from crucible.metrics.summary import summarise
    from crucible.store.store import Store
    from crucible.verify.run import Verification

    with Store(store, create=False) as opened:
        run = opened.run(name)
        if "decision" in run.result:
            return show_run(RunResult.model_validate(run.result), as_json, store)
        verification = Verification(summarise(run, opened.verdicts(run.id)), opened.location)
    report(verification, store, as_json, most=sys.maxsize)
    return None


def replay(
    verdict: Annotated[str, Argument(help="A verdict's id, or the start of one.")],
    store: options.StoreAt = options.DEFAULT_STORE,
    sandbox: options.SandboxChoice = options.Confinement.auto,
    as_json: options.AsJson = False,
) -> None:
    """Reach a stored verdict again, and show its whole trace."""
    from crucible import api
    from crucible.cli import verdict_view as view
    from crucible.cli.terminal import plain, say, say_json

    result = api.replay(verdict, store=store, sandbox=sandbox.value)
    stored, again = result.stored, result.again
    if as_json:
        say_json({"reproduced": result.reproduced, **result.model_dump(mode="json")})
    else:
        view.show_verdict(again, store)
        view.show_trace(again)
    if not result.reproduced:
        change = f"DIFFERENT: it was {stored.verdict}, and is now {again.verdict}."
        was = f" Then: {stored.lead.detail}" if stored.lead else ""
        say(plain(change, "bold red"), was, stderr=as_json)
    elif stored.witness and stored.witness != again.witness:
        say(f"Reproduced, with another witness than {stored.witness.call}.", stderr=as_json)
    else:
        say(f"Reproduced: {again.verdict}.", stderr=as_json)
    if again.sandbox == "none":
        say(plain(view.UNCONFINED, "bold red"), stderr=as_json)
    raise Exit(view.exit_status(Counter([stored.verdict, again.verdict])))
