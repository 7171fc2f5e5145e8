"""Run a user's own agent: it keeps the network and its tools, and has no path to the secrets."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crucible.sandbox import paths
from crucible.sandbox.backends import LandlockSeccomp, Profile

MAX_OUTPUT_BYTES = 4 << 20
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH")
_BOOTSTRAP = (
    "import sys; sys.path.append(sys.argv[1]); from crucible.sandbox.agents import become; become()"
)


class AgentFailed(Exception):
    pass


@dataclass
class Agent:
    command: Sequence[str]
    folder: Path
    variables: Iterable[str]
    """The names of the environment variables that it may see."""
    hidden: Sequence[str] | None
    """None runs it unconfined."""
    timeout: float
    _running: set[int] = field(default_factory=set)

    def stop(self) -> None:
        """End every call that is under way, from any thread."""
        for group in list(self._running):
            _kill(group)

    def run(self, text: str) -> str:
        """Give it the text on standard input, and take its standard output."""
        with (
            tempfile.TemporaryDirectory(prefix="crucible-") as scratch,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            plan = json.dumps([self.hidden, scratch, list(self.command)])
            process = subprocess.Popen(
                [sys.executable, "-SP", "-c", _BOOTSTRAP, paths.PACKAGE.parent, plan],
                cwd=self.folder,
                env=self._environment(scratch),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            self._running.add(process.pid)
            try:
                process.communicate(text.encode(), self.timeout)
            except subprocess.TimeoutExpired:
                raise AgentFailed(f"it gave no answer within {self.timeout:g} s") from None
            finally:
                _kill(process.pid)
                self._running.discard(process.pid)
                process.wait()
            if process.returncode:
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - 300))
                said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise AgentFailed(
                    f"it ended with status {process.returncode}: {self._redact(said)}"
                )
            output.seek(0)
            return self._redact(output.read(MAX_OUTPUT_BYTES).decode(errors="replace"))

    def _environment(self, scratch: str) -> Mapping[str, str]:
        names = (*_PASSED_ON, *self.variables)
        homes = {"HOME": scratch, "TMPDIR": scratch, "PYTHONDONTWRITEBYTECODE": "1"}
        return homes | {name: os.environ[name] for name in names if name in os.environ}

    def _redact(self, text: str) -> str:
        for name in self.variables:
            if len(value := os.environ.get(name, "")) > 7:
                text = text.replace(value, f"[{name}]")
        return text


def _kill(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)


def become() -> None:
    hidden, scratch, command = json.loads(sys.argv[2])
    if hidden is not None:
        # Raw disks would give a way round the paths.
        secrets = {Path(path) for path in (*hidden, "/dev")}
        readable, listable = paths.all_but(secrets, [Path("/"), Path("/dev/urandom")])
        LandlockSeccomp(Profile(readable, listable, scratch, programs=True)).enforce()
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
