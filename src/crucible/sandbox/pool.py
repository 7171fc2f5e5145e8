"""This process's warm sandboxes, which last until it ends."""

import atexit
from functools import cache

from crucible.core.examination import Settings
from crucible.sandbox.host import Sandbox


@cache
def warm_sandbox(
    purpose: str, modules: tuple[str, ...], settings: Settings, readable: tuple[str, ...] = ()
) -> Sandbox:
    """Each purpose has its own, since a sandbox holds one child at a time."""
    sandbox = Sandbox(modules, settings, readable)
    atexit.register(sandbox.close)
    return sandbox
