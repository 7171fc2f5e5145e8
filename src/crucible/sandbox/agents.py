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
    backend: str = "landlock+seccomp"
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
            plan = json.dumps([self.hidden, scratch, self._command(scratch), self.backend])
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

    def _command(self, scratch: str) -> list[str]:
        if self.backend != "bubblewrap+seccomp":
            return list(self.command)
        from crucible.sandbox import bubblewrap  # `become` runs without our libraries

        return [*bubblewrap.for_agents(self.hidden or (), scratch), *self.command]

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
    hidden, scratch, command, backend = json.loads(sys.argv[2])
    if hidden is not None and backend == "landlock+seccomp":
        secrets = {Path(path) for path in (*hidden, "/dev")}
        readable, listable = paths.all_but(secrets, [Path("/")])
        devices = paths.devices_for_agents(secrets)
        LandlockSeccomp(Profile(readable, listable, scratch, True, devices)).enforce()
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
