"""A PostgreSQL database and a Dask cluster of a test's own."""

import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import sqlalchemy as sa


@contextmanager
def postgres_database():
    if not (server := os.environ.get("CRUCIBLE_TEST_POSTGRES")):
        pytest.skip("set CRUCIBLE_TEST_POSTGRES to the URL of a server that tests may write to")
    url, name = sa.make_url(server), f"crucible_{secrets.token_hex(6)}"
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


def kill(process):
    """With all that it started, as when its machine is lost."""
    with suppress(psutil.Error):
        for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.Error):
                each.kill()
    process.wait()


@contextmanager
def dask_cluster(folder, count=2, **environment):
    """Its address and its workers, which run in a folder that holds none of the inputs."""
    distributed = pytest.importorskip("distributed")
    Path(folder).mkdir(exist_ok=True)

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--scheduler-file", "scheduler.json", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen(
            command, cwd=folder, stderr=subprocess.DEVNULL, env=os.environ | environment
        )

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(count)]
    try:
        deadline = time.monotonic() + 120
        while not (file := Path(folder, "scheduler.json")).exists():
            assert time.monotonic() < deadline
            time.sleep(0.1)
        with distributed.Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            kill(process)
