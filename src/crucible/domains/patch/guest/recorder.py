"""Write what each test did to a file of our own. What the runner prints is never believed."""

from __future__ import annotations

import inspect
import json
import os
import signal
import sys
import time
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any, Callable, Iterable, Iterator

from .describing import describe
from .start import PLAN

_SIGNS_OF_A_RUNNER = ("PYTEST_CURRENT_TEST", "PYTEST_VERSION")
_RUNNERS = ("pytest", "unittest")


class TooSlow(BaseException):
    pass


class Recorder:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.root: str = plan["root"] + os.sep
        self._only = None if plan["only"] is None else set(plan["only"])
        self._report = os.open(plan["report"], os.O_WRONLY | os.O_APPEND)
        self._reached: set[str] = set()
        self._first_started = 0.0
        self._started = 0.0
        self._slow = False
        self._looks: list[tuple[int, str, str]] = []
        self._called: dict[int, CodeType] = {}
        self.running = False

    def emit(self, **fields: object) -> None:
        os.write(self._report, json.dumps(fields).encode() + b"\n")

    def wants(self, test: str) -> bool:
        """By its id, its id without parameters, or its function's name."""
        function = test.partition("[")[0]
        names = (test, function, function.rpartition(":")[2].rpartition(".")[2])
        return self._only is None or not self._only.isdisjoint(names)

    def start(self, test: str) -> None:
        # A test may start a runner of its own, whose tests are not this run's.
        for name in (PLAN, "PYTEST_PLUGINS", "PYTEST_ADDOPTS"):
            os.environ.pop(name, None)
        self._started = time.monotonic()
        self._first_started = self._first_started or self._started
        if self.plan["budget"] and self._started > self._first_started + self.plan["budget"]:
            os._exit(0)
        self.emit(started=test)
        self.running = True
        self._slow = False
        self._looks = []
        self._called = {}
        if self.plan["each"]:
            with suppress(ValueError):  # only the main thread has signals
                signal.signal(signal.SIGALRM, self._interrupt)
                signal.setitimer(signal.ITIMER_REAL, self.plan["each"])
        if self.plan["trace"]:
            sys.settrace(self._note_call)

    def _interrupt(self, *signal_and_frame: object) -> None:
        self._slow = True
        raise TooSlow

    def _note_call(self, frame: FrameType, event: str, argument: object) -> None:
        self._called[id(frame.f_code)] = frame.f_code

    def finish(
        self, test: str, outcome: str, message: str, function: Any, names: Iterable[str | None]
    ) -> None:
        if self.plan["trace"]:
            sys.settrace(None)
        if self.plan["each"]:
            signal.setitimer(signal.ITIMER_REAL, 0)
        self.running = False
        code = getattr(inspect.unwrap(function), "__code__", None)
        called = ((self._inside(c.co_filename), c.co_name) for c in self._called.values())
        self.emit(
            id=test,
            outcome="slow" if self._slow else outcome,
            message=message.replace(self.root, "")[:1000],
            seconds=time.monotonic() - self._started,
            names=list(filter(None, names)),
            file=self._inside(code.co_filename) if code else "",
            function=getattr(function, "__qualname__", ""),
            looks=self._looks[:2000],
            called=sorted({f"{file}:{name}" for file, name in called if file}),
        )

    def _inside(self, filename: str) -> str:
        """Its path in the repository, or nothing."""
        path = os.path.normpath(os.path.join(self.root, filename))
        return path[len(self.root) :] if path.startswith(self.root) and "<" not in path else ""

    def reach(self, place: str) -> None:
        if place not in self._reached:
            self._reached.add(place)
            self.emit(reached=place)

    @contextmanager
    def look(self, number: int) -> Iterator[Callable[..., None]]:
        """Note the values that the block shows, or the class of the exception that ends it."""
        seen: list[str] = []
        try:
            yield lambda *values: seen.extend(map(describe, values))
        except Exception as error:
            self._looks.append((number, f"raised {type(error).__name__}", self._origin(error)))
        else:
            self._looks.append((number, "\0".join(seen) or "raised nothing", ""))

    def _origin(self, error: Exception) -> str:
        origin = ""
        step = error.__traceback__
        while step:
            origin = self._inside(step.tb_frame.f_code.co_filename) or origin
            step = step.tb_next
        return origin

    @contextmanager
    def scenario(self) -> Iterator[None]:
        """A test's body, with the usual signs of a test runner put away."""
        variables = {
            name: os.environ.pop(name) for name in _SIGNS_OF_A_RUNNER if name in os.environ
        }
        runners = {name: sys.modules.pop(name) for name in _RUNNERS if name in sys.modules}
        try:
            with self.look(0):
                yield
        finally:
            os.environ.update(variables)
            sys.modules.update(runners)
