"""Whether this machine can confine a process, and what to do if it cannot."""

import os
import sys

from crucible.core.errors import SandboxError
from crucible.core.examination import Settings


def why_unconfinable() -> str | None:
    if sys.platform != "linux":
        return "it is not Linux"
    from crucible.sandbox import landlock, seccomp

    if os.uname().machine not in seccomp.ARCHITECTURES:
        return f"there is no system call filter for {os.uname().machine}"
    try:
        landlock.version()
    except OSError:
        return "its kernel does not offer Landlock"
    return None


def require_sandbox(settings: Settings) -> None:
    if not hasattr(os, "fork"):
        raise SandboxError("Crucible needs fork(): use WSL 2 or the container in docs/sandbox.md.")
    if settings.sandbox != "none" and (reason := why_unconfinable()):
        raise SandboxError(
            f"This machine cannot confine untrusted code, because {reason}: use Linux 5.13 or "
            "later with `landlock` in the kernel's lsm= list, or the container in "
            "docs/sandbox.md, or pass --sandbox none if you trust the code."
        )
