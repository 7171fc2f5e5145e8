"""Run a repository's own commands: they may start programs, and write only to their copy of it."""

import marshal
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from crucible.core.examination import Settings
from crucible.sandbox import bubblewrap, paths
from crucible.sandbox.backends import Profile
from crucible.sandbox.interpreters import OLDEST_FOR_SUITES, find_interpreter

MAX_PROCESSES = 256
MAX_FILE_BYTES = 1 << 30
KEPT_OUTPUT_BYTES = 3000
_POLL_SECONDS = 0.5
_BOOTSTRAP = "import sys; sys.path.append(sys.argv[1]); import crucible.sandbox.suite_start as s; "


class Ended(NamedTuple):
    status: int
    output: str
    """The end of it."""
    seconds: float
    limit: str | None
    """The one that it reached."""


def _starting(call: str) -> list[str]:
    return [sys.executable, "-ISc", _BOOTSTRAP + call, str(paths.PACKAGE.parent)]


@cache
def has_namespaces() -> bool:
    return not subprocess.run(_starting("s.probe()"), capture_output=True).returncode


class SuiteSandbox:
    """`folder` and `temporary` share a parent, which holds nothing else."""

    def __init__(
        self, folder: Path, temporary: Path, settings: Settings, readable: Sequence[Path] = ()
    ) -> None:
        self.python = find_interpreter(settings.python, OLDEST_FOR_SUITES)
        self._settings = settings
        self._temporary = temporary
        granted, listable = paths.for_suites(self.python, settings.hidden)
        granted += map(str, readable)
        self._profile = Profile(granted, listable, str(folder), True, [str(temporary)])
        self._wrapper: list[str] = []
        if settings.sandbox == "bubblewrap":
            pythons = find_interpreter(None), self.python
            more = map(str, readable)
            self._wrapper = bubblewrap.for_suites(
                pythons, settings.hidden, more, str(folder.parent)
            )

    def run(
        self,
        command: Sequence[str],
        seconds: float,
        variables: Mapping[str, str] | None = None,
        text: bytes = b"",
    ) -> Ended:
        with (
            tempfile.TemporaryFile() as plan,
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as output,
        ):
            for file, content in ((plan, self._plan(command, variables or {})), (given, text)):
                file.write(content)
                file.seek(0)
            started = time.monotonic()
            process = subprocess.Popen(
                self._wrapper + _starting(f"s.become({plan.fileno()})"),
                env=_loader_variables(),
                stdin=given,
                stdout=output,
                stderr=output,
                pass_fds=[plan.fileno()],
                start_new_session=True,
            )
            try:
                limit = _watch(process, started + seconds)
            finally:
                _end(process)
            output.seek(max(0, output.seek(0, os.SEEK_END) - KEPT_OUTPUT_BYTES))
            said = output.read().decode(errors="replace")
        return Ended(process.returncode, said, time.monotonic() - started, limit)

    def _plan(self, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
        limits = {"RLIMIT_FSIZE": MAX_FILE_BYTES, "RLIMIT_CORE": 0}
        if sys.platform == "linux":
            limits["RLIMIT_DATA"] = self._settings.memory_mb << 20
        environment = _loader_variables() | {
            "PATH": f"{Path(self.python.executable).parent}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self._temporary),
            "TMPDIR": str(self._temporary),
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": "0",
            "PYTHONUSERBASE": os.path.expanduser("~/.local"),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        return marshal.dumps(
            {
                "command": list(command),
                "environment": environment | dict(variables),
                "limits": limits,
                "backend": self._settings.confinement,
                "namespaces": self._settings.sandbox == "auto" and has_namespaces(),
                "profile": self._profile._asdict(),
            }
        )


def _loader_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


def _watch(process: subprocess.Popen[bytes], deadline: float) -> str | None:
    # Waiting with a timeout would poll, and lose a good part of a short run.
    waiting = threading.Thread(target=process.wait, daemon=True)
    waiting.start()
    while True:
        waiting.join(_POLL_SECONDS)
        if not waiting.is_alive():
            return None
        if time.monotonic() > deadline:
            return "its time limit"
        if len(_descendants(process)) > MAX_PROCESSES:
            return "the limit on processes"


def _descendants(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def _end(process: subprocess.Popen[bytes]) -> None:
    """Nothing may still be writing when the copy is put back in order."""
    left = _descendants(process) if process.returncode is None else []
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    psutil.wait_procs(left, timeout=2)
