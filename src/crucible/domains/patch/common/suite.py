"""Apply patches to a working copy and run its tests, both in the sandbox."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from sys import intern
from typing import IO, Any

from pydantic import BaseModel, ValidationError

from crucible.core.examination import Settings
from crucible.domains.patch.common import layout
from crucible.domains.patch.common.task import Repository
from crucible.domains.patch.common.working_copy import Changes, File, TooLarge, WorkingCopy
from crucible.domains.patch.guest import start
from crucible.sandbox.suites import Ended, SuiteSandbox

MAX_REPORT_LINE = 8 << 20
_PYTEST = "{python} -m pytest -q -p no:cacheprovider {tests}"
_UNITTEST = "{python} -m unittest {tests}"
_GUEST = "_crucible_guest"
# As lenient as SWE-bench's harness is.
_WAYS_TO_APPLY = (
    "git apply",
    "git apply --recount --ignore-whitespace -C1",
    "patch --batch --forward --fuzz=5 --no-backup-if-mismatch -p1",
)


class DoesNotApply(Exception):
    pass


class Result(BaseModel):
    """One test's run, as the guest reports it."""

    id: str
    outcome: str
    message: str
    seconds: float
    names: list[str]
    """Other ways in which a task may name it."""
    file: str
    function: str
    looks: list[tuple[int, str, str]]
    called: frozenset[str]

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


@dataclass
class Report:
    ended: Ended
    results: dict[str, Result] = field(default_factory=dict)
    collected: set[str] = field(default_factory=set)
    reached: set[str] = field(default_factory=set)
    broken: list[str] = field(default_factory=list)
    """Why modules could not be loaded."""

    def passed(self, test: str) -> bool:
        return test in self.results and self.results[test].passed

    def fate(self, test: str) -> str:
        """Of a test that did not pass, in words."""
        if result := self.results.get(test):
            return f"{result.outcome}: {result.message}".partition("\n")[0].rstrip(": ")
        if self.ended.limit:
            return f"never ended: the run reached {self.ended.limit}"
        return f"could not run: {self.broken[0]}" if self.broken else "was never reported"

    def add(self, line: dict[str, Any]) -> None:
        if "id" in line:
            result = Result.model_validate(line)
            result.called = frozenset(map(intern, result.called))
            if self.results.get(result.id, result).passed or result.id not in self.results:
                self.results[result.id] = result  # a later pass never replaces a failure
        self.collected.update(map(str, line.get("collected", ())))
        if "reached" in line:
            self.reached.add(str(line["reached"]))
        if "broken" in line:
            self.broken.append(str(line["broken"]).strip().rpartition("\n")[2][:500])


@dataclass(frozen=True)
class Request:
    """Which tests to run, and what to watch."""

    files: Collection[str]
    only: Collection[str] | None = None
    seconds: float = 1800
    """For the whole command."""
    budget: float = 0
    """No test is started after so many seconds."""
    each: float = 0
    """A test is interrupted after so many."""
    trace: bool = False
    probes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    explains: bool = True
    """Whether pytest spends time on showing a failed assert's operands."""


class Suite:
    def __init__(self, repository: Repository, settings: Settings) -> None:
        self.copy = copy = WorkingCopy(repository)
        self._files = frozenset(copy.files)
        self._hooks = copy.home / "hooks"
        # The checkout's history may hold the fix.
        settings = settings.model_copy(update={"hidden": (*settings.hidden, repository.path)})
        self._sandbox = SuiteSandbox(copy.root, copy.temporary, settings, [self._hooks])
        libraries = self._sandbox.python.libraries
        has_pytest = any(Path(folder, "_pytest").is_dir() for folder in libraries)
        self.command = repository.test_command or (_PYTEST if has_pytest else _UNITTEST)
        self._roots = ":".join(str(copy.root / each) for each in layout.import_roots(self._files))
        self._install_hooks()

    def _install_hooks(self) -> None:
        shutil.copytree(Path(start.__file__).parent, self._hooks / _GUEST)
        (self._hooks / "sitecustomize.py").write_text(f"from {_GUEST}.start import *\nstart()\n")
        # A command may set PYTHONPATH for itself, so its Python is a script that adds to that.
        path = f'{shlex.quote(str(self._hooks))}:"$PYTHONPATH":{shlex.quote(self._roots)}'
        python = shlex.quote(self._sandbox.python.executable)
        (self._hooks / "python").write_text(f'#!/bin/sh\nPYTHONPATH={path} exec {python} "$@"\n')
        (self._hooks / "python").chmod(0o755)
        compiling = [self._sandbox.python.executable, "-ISm", "compileall", str(self._hooks)]
        subprocess.run(compiling, capture_output=True)

    def apply(self, diff: str) -> dict[str, File | None]:
        """What it does to the base."""
        if not diff.strip():
            return {}
        text = (diff if diff.endswith("\n") else diff + "\n").encode(errors="surrogateescape")
        complaints = []
        for command in _WAYS_TO_APPLY:
            self.copy.lay({})
            alone = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": str(self.copy.home)}
            ended = self._sandbox.run(command.split(), 60, alone, text)
            if not ended.status:
                try:
                    return self.copy.changes()
                except TooLarge:
                    raise DoesNotApply("it writes over 100 MB") from None
            complaints.append(" ".join(ended.output.replace("error: ", "").splitlines()))
            if "invalid path" in ended.output or "symbolic link" in ended.output:
                break
        raise DoesNotApply(complaints[0][:500])

    def run(self, changes: Changes, request: Request) -> Report:
        self.copy.lay(changes)
        place = self.copy.temporary / "report"
        plan = vars(request) | {"root": str(self.copy.root), "report": str(place)}
        (self._hooks / "plan").write_text(json.dumps(plan, default=list))
        variables = {
            start.PLAN: str(self._hooks / "plan"),
            "PYTHONPATH": f"{self._hooks}:{self._roots}",
            "PYTEST_PLUGINS": f"{_GUEST}.pytest_hooks",
            "PYTEST_ADDOPTS": "" if request.explains else "--assert=plain",
        }
        present = (file for file in request.files if changes.get(file, file in self._files))
        command = self.command_for(self.labels(present, changes), str(self._hooks / "python"))
        with place.open("w+b") as file:
            ended = self._sandbox.run(["/bin/sh", "-c", command], request.seconds, variables)
            return _read_report(file, ended)

    def script(self, changes: Changes, source: str, seconds: float) -> Ended:
        """A plain program at the repository's top, with no runner and none of our hooks."""
        self.copy.lay(changes)
        command = [self._sandbox.python.executable, "-"]
        return self._sandbox.run(command, seconds, {"PYTHONPATH": self._roots}, source.encode())

    def command_for(self, tests: Iterable[str], python: str = "python") -> str:
        filled = self.command.replace("{python}", shlex.quote(python))
        return filled.replace("{tests}", shlex.join(tests))

    def labels(self, files: Iterable[str], changes: Changes) -> list[str]:
        if "pytest" in self.command or "-m unittest {tests}" in self.command:
            return [f"./{file}" if file.startswith("-") else file for file in files]
        return [layout.module_name(file, self._files | changes.keys()) for file in files]


def _read_report(file: IO[bytes], ended: Ended) -> Report:
    report = Report(ended)
    for line in iter(lambda: file.readline(MAX_REPORT_LINE), b""):
        with suppress(ValueError, TypeError, AttributeError, RecursionError, ValidationError):
            report.add(json.loads(line))
    return report
