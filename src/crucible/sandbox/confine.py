"""Everything that a freshly forked child gives up before it reads untrusted code."""

import errno
import os
import posix
import resource
import signal
import struct
from contextlib import suppress
from typing import Any

from crucible.sandbox import kernel, landlock, seccomp

_CAPABILITY_VERSION_3 = 0x20080522


class Confinement:
    """Does the slow part once, in the warm process, so that a child needs three system calls."""

    def __init__(self, readable: list[str], listable: list[str], scratch: str) -> None:
        self._ruleset = landlock.build_ruleset(readable, listable, scratch)
        self._filter = seccomp.Filter()
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)

    def enforce(self) -> None:
        drop_privileges()
        landlock.enforce(self._ruleset)
        os.close(self._ruleset)
        self._filter.enforce()
        for module in (os, posix):
            vars(module).update(stat=_stat, lstat=_stat, access=_access)


def drop_privileges() -> None:
    # Without capabilities, root too is bound by the resource limits.
    kernel.call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
    kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)


def _stat(path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> os.stat_result:
    """The filter refuses `stat` by path, and `import` needs it: open, which Landlock checks."""
    if isinstance(path, int):
        return os.fstat(path)
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=dir_fd)
    except PermissionError:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
    try:
        return os.fstat(handle)
    finally:
        os.close(handle)


def _access(path: Any, mode: int, **options: Any) -> bool:
    with suppress(OSError):
        return bool(_stat(path))
    return False


def lower_limit(name: str, value: int) -> None:
    """Never raises a limit: the machine's own may already be lower."""
    kind = getattr(resource, name)
    ceiling = min(n for n in (value, *resource.getrlimit(kind)) if n != resource.RLIM_INFINITY)
    resource.setrlimit(kind, (ceiling, ceiling))
