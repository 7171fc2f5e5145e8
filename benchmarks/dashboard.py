"""How long each page takes with 100,000 verdicts in the store, also while a run writes."""

import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from common import print_table

import crucible
from crucible.core.runs import Run
from crucible.domains.code.demo import write_demo
from crucible.domains.tabular import demo
from crucible.metrics.summary import summarise
from crucible.store.store import Store
from crucible.verify.driver import reach

COMMAND = [sys.executable, "-m", "crucible"]


def fill(location, count):
    """A run of `count` verdicts, which repeats the findings of a real, small one."""
    with Store(location) as store:
        real = [store.evidence(verdict.id) for verdict in store.verdicts(store.run("latest").id)]
        run = Run(command="verify", kind="code", spec_hash="0", sandbox="landlock+seccomp")
        each = count // len(real)
        store.begin_run(run, (one.artifact for one in real for _ in range(each)))
        for number, (verdict, artifact, examination, _) in enumerate(real):
            places = range(number * each, (number + 1) * each)
            decided = {at: reach(run, at, artifact, verdict.findings) for at in places}
            store.add_verdicts(run.id, examination, decided)
        run = run.model_copy(update={"status": "finished"})
        store.update_run(run, result=summarise(run, store.verdicts(run.id)).model_dump(mode="json"))
    return run.id


def slowest_of_five(url):
    times = []
    for _ in range(5):
        started = time.monotonic()
        urllib.request.urlopen(url).read()
        times.append(time.monotonic() - started)
    return f"{1000 * max(times):.0f}"


def main():
    with tempfile.TemporaryDirectory() as name:
        config = demo.write_config(Path(name))
        loop = crucible.run(config, store=name).run
        crucible.verify_code(*write_demo(Path(name)), store=name)
        large = fill(name, 100_000)
        view = [*COMMAND, "view", "--port", "0", "--store", name]
        with subprocess.Popen(view, stdout=subprocess.PIPE, text=True) as server:
            site = server.stdout.readline().split()[-1].rstrip("/")
            listed = urllib.request.urlopen(f"{site}/runs/{large}/verdicts").read().decode()
            queries = ("", "?start=99000", "?decision=fail&model=hasty", "?task=median")
            paths = [
                *("/", "/catalog", f"/compare?run={large}&run={loop}", f"/runs/{large}"),
                *(f"/runs/{large}/verdicts{query}" for query in queries),
                re.search(r"/verdicts/\w+", listed)[0],
                *(f"/runs/{loop}{tab}" for tab in ("", "/attacks", "/patches", "/steps")),
            ]
            idle = [slowest_of_five(site + path) for path in paths]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen([*COMMAND, "demo", "code", "--store", name], **quiet) as job:
                time.sleep(5)
                busy = [slowest_of_five(site + path) for path in paths]
                assert job.poll() is None, "the run ended before the pages were timed"
                job.terminate()
            server.terminate()
    print_table(("page", "ms", "ms while a run writes"), zip(paths, idle, busy, strict=True))


if __name__ == "__main__":
    main()
