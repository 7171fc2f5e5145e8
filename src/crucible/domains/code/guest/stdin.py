"""Run a whole program on a text, with real standard streams, as a judge would."""

import atexit
import io
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import CodeType, ModuleType
from typing import Any

from crucible.domains.code.guest.calls import OutOfTime
from crucible.domains.code.guest.literals import MAX_CHARACTERS

MAX_STACK = 128 << 20
"""Programs ask for more than they use, and a stack counts against the memory limit unused."""


@cache
def _prepare() -> tuple[int, int]:
    """Two files without names, for the input and the output."""
    stack_size = threading.stack_size
    threading.stack_size = lambda size=0: stack_size(min(size, MAX_STACK))
    for name in ("exit", "quit"):
        setattr(sys.modules["builtins"], name, sys.exit)
    files = []
    for name in ("input", "output"):
        files.append(os.open(name, os.O_RDWR | os.O_CREAT))
        os.unlink(name)
    return files[0], files[1]


def program_function(code: CodeType, names: dict[str, Any]) -> Callable[[str], str]:
    def run(text: str) -> str:
        given, printed = _prepare()
        for stream, (file, content) in enumerate(((given, text.encode()), (printed, b""))):
            os.ftruncate(file, 0)
            os.pwrite(file, content, 0)
            os.lseek(file, 0, os.SEEK_SET)
            os.dup2(file, stream)
        sys.stdin = io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)))
        sys.stdout = out = io.TextIOWrapper(io.BufferedWriter(io.FileIO(1, "w", closefd=False)))
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(names, __name__="__main__")
        try:
            _run_to_the_end(code, vars(main))
        finally:
            for each in (sys.stdout, out):
                with suppress(Exception):
                    each.flush()
            vars(main).clear()  # which closes its files now, and not under the next run
        lines = os.pread(printed, MAX_CHARACTERS, 0).decode(errors="replace").splitlines()
        return "\n".join(map(str.rstrip, lines)).strip("\n")

    return run


def _run_to_the_end(code: CodeType, names: dict[str, Any]) -> None:
    crashes: list[Any] = []
    threading.excepthook = lambda hook: crashes.append(hook.exc_value)
    atexit._clear()
    try:
        exec(code, names)
    except SystemExit as stop:
        crashes.append(stop)
    finally:
        while others := [t for t in threading.enumerate()[1:] if not t.daemon]:
            with suppress(OutOfTime):  # a thread cannot be stopped, so the host ends the process
                others[0].join()
    atexit._run_exitfuncs()
    for crash in crashes:
        if not isinstance(crash, SystemExit) or crash.code:
            raise crash
