"""`crucible mcp`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from crucible.cli import options


def mcp(
    tasks: Annotated[Path | None, Option(help="Coding tasks to verify solutions by.")] = None,
    owner: Annotated[
        bool, Option("--owner/--producer", help="Only the owner is told witnesses and seeds.")
    ] = False,
    store: options.StoreAt = options.DEFAULT_STORE,
    sandbox: options.SandboxChoice = options.Confinement.auto,
) -> None:
    """Serve the verifier, the catalog and the runs to an agent, by MCP over stdio."""
    from crucible.core.extras import require_extra

    require_extra("mcp", "`crucible mcp`", "mcp")
    from crucible.integrations.mcp import serve

    serve(store, tasks, sandbox.value, owner)
