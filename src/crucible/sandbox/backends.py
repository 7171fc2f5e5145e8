"""The ways to confine a process. A profile says what it keeps, and a backend takes the rest."""

import errno
import os
import posix
import shutil
import signal
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from crucible.sandbox import kernel, landlock, seccomp

_CAPABILITY_VERSION_3 = 0x20080522


class Profile(NamedTuple):
    readable: list[str]
    listable: list[str]
    scratch: str
    """The one folder that it may write to."""
    programs: bool = False
    """It may start programs and use the network, as a user's own agent must."""


class Backend(Protocol):
    """Made once from a profile, in a process that may then fork many children."""

    def enforce(self) -> None:
        """Confine the calling process, for good."""


class Unconfined:
    def enforce(self) -> None:
        pass


class LandlockSeccomp:
    def __init__(self, profile: Profile) -> None:
        self._ruleset = landlock.build_ruleset(*profile)
        self._calls = None if profile.programs else seccomp.AllowList()
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)

    def enforce(self) -> None:
        # Without capabilities, root too is bound by the resource limits.
        kernel.call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
        kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
        landlock.enforce(self._ruleset)
        os.close(self._ruleset)
        if self._calls:
            self._calls.enforce()
            for module in (os, posix):
                vars(module).update(stat=_stat, lstat=_stat, access=_access)
            # A copy cannot be given its original's mode and times, but can still be made.
            vars(shutil).update(copymode=_skip, copystat=_skip)


BACKENDS: dict[str, Callable[[Profile], Backend]] = {
    "none": lambda profile: Unconfined(),
    "landlock+seccomp": LandlockSeccomp,
}
"""By the name that each verdict records."""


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


def _skip(*arguments: Any, **options: Any) -> None:
    pass


def _access(path: Any, mode: int, **options: Any) -> bool:
    with suppress(OSError):
        return bool(_stat(path))
    return False
