"""`crucible view`."""

from typing import Annotated

from typer import Option

from crucible.cli import options


def view(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    model: options.Debater = None,
    opponent: options.Opponent = None,
    store: options.StoreAt = options.DEFAULT_STORE,
    sandbox: options.SandboxChoice = options.Confinement.auto,
) -> None:
    """Open the dashboard on a store."""
    from crucible.cli.review import debaters
    from crucible.cli.terminal import say
    from crucible.dashboard.server import serve

    sides = debaters(model, opponent)
    serve(store, host, port, sandbox.value, sides, lambda url: say(f"The dashboard is at {url}"))
