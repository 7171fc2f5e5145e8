"""`crucible doctor`."""

from typer import Exit

from crucible.cli import options
from crucible.cli.terminal import note, progress_bar, say, say_json, say_table
from crucible.core.errors import SandboxError


def doctor(as_json: options.AsJson = False) -> None:
    """Try each barrier of the sandbox on this machine, and report which hold."""
    from crucible.core.examination import Settings
    from crucible.sandbox.availability import require_sandbox
    from crucible.sandbox.barriers import ACTS, probe

    results: dict[str, str] = {}
    try:
        require_sandbox(Settings())
        with progress_bar("Trying barriers") as progress:
            for act in ACTS:
                _, possible, stopped = probe(act)
                results[act] = "OPEN" if not stopped else "holds" if possible else "untested"
                progress(len(results), len(ACTS))
    except SandboxError as error:
        note(str(error))
    sound = len(results) == len(ACTS) and "OPEN" not in results.values()
    if as_json:
        say_json({"ok": sound, "barriers": results})
    elif results:
        say_table(["a solution tries to", "barrier"], results.items())
        if "untested" in results.values():
            say("Untested: this machine refuses the act even outside the sandbox.")
        say("The sandbox holds." if sound else "Do not run untrusted code on this machine.")
    raise Exit(0 if sound else 1)
