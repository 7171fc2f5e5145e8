"""Limits that are kept from outside, where a guest cannot switch them off."""

import os
import time
from enum import Enum

import psutil

POLL_SECONDS = 0.05
MAX_THREADS = 32
MAX_SCRATCH_BYTES = 32 << 20
MAX_SCRATCH_FILES = 1000
MAX_IDLE_SECONDS = 3.0
MAX_REQUEST_SECONDS = 600


class Ending(Enum):
    FINISHED = "finished"
    DIED = "ended its process"
    CPU = "reached the CPU limit"
    WALL = "reached the wall-time limit"
    THREADS = "reached the limit on threads"
    DISK = "reached the limit on files"


class Watchdog:
    """Watches one request: `cpu` seconds in all, `step` between two lines of output."""

    def __init__(self, pid: int, journal: int, scratch: str, cpu: float, step: float) -> None:
        self._pid, self._journal, self._scratch = pid, journal, scratch
        self._cpu_limit, self._step_limit, self._idle_left = cpu, step, MAX_IDLE_SECONDS
        self._started = self._looked = time.monotonic()
        self._written = -1
        self._cpu_at_start = self._cpu_at_progress = self._cpu_before = 0.0

    def check(self) -> Ending | None:
        now = time.monotonic()
        if now - self._looked < POLL_SECONDS:
            return None
        self._looked = now
        try:
            child = psutil.Process(self._pid)
            with child.oneshot():
                cpu, threads, status = (
                    sum(child.cpu_times()[:2]),
                    child.num_threads(),
                    child.status(),
                )
        except psutil.NoSuchProcess:
            return Ending.DIED
        if self._written < 0:
            self._cpu_at_start = cpu
        if (written := os.fstat(self._journal).st_size) > self._written:
            self._written, self._cpu_at_progress = written, cpu
        # Only sleep counts as wall time: waiting for a core on a busy machine is not its fault.
        if status != psutil.STATUS_RUNNING and cpu - self._cpu_before < POLL_SECONDS / 2:
            self._idle_left -= POLL_SECONDS
        self._cpu_before = cpu
        if cpu > min(
            self._cpu_at_start + self._cpu_limit, self._cpu_at_progress + self._step_limit
        ):
            return Ending.CPU
        if self._idle_left < 0 or now - self._started > MAX_REQUEST_SECONDS:
            return Ending.WALL
        if threads > MAX_THREADS:
            return Ending.THREADS
        return Ending.DISK if _overfull(self._scratch) else None


def _overfull(scratch: str) -> bool:
    pending, files, size = [scratch], 0, 0
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    files += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if files > MAX_SCRATCH_FILES or size > MAX_SCRATCH_BYTES:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except FileNotFoundError:
            continue
        except OSError:  # a folder that we cannot measure may hold anything
            return True
    return False
