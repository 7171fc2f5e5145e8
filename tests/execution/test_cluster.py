from pathlib import Path

import psutil
import pytest
from servers import dask_cluster, kill
from support import alike, comparable, family_config

import crucible
from crucible.domains.code.demo import write_demo

pytestmark = [pytest.mark.slow, pytest.mark.own_workers]


def outcomes(result):
    return list(map(dict, result.verdicts()))


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    return outcomes(crucible.verify_code(*write_demo(folder), seed=4, workers=1, store=folder))


def test_any_pool_gives_the_same_verdicts_even_when_a_worker_is_killed(alone, location):
    def verify(victim, **options):
        def progress(done, total):
            if done > total // 3 and not killed:
                killed.append(victim())

        killed = []
        result = crucible.verify_code(
            *write_demo(Path()), seed=4, store=location, progress=progress, **options
        )
        assert killed
        return outcomes(result)

    def local_worker():
        children = psutil.Process().children()
        for each in [c for c in children if "crucible.execution.workers" in " ".join(c.cmdline())]:
            each.kill()

    assert alike(verify(local_worker, workers=2), alone)
    with dask_cluster("elsewhere") as (address, workers):
        assert alike(verify(lambda: kill(workers[0]), cluster=address), alone)


def test_a_cluster_plays_the_same_run():
    config = family_config(count=4, rounds=1)
    with dask_cluster("elsewhere") as (address, _):
        there = crucible.run(config, seed=1, cluster=address, store="there")
    assert comparable(there) == comparable(crucible.run(config, seed=1, workers=1))


def test_a_worker_without_a_sandbox_takes_no_work():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(
        "import crucible.sandbox.availability as a; a.why_unconfinable = lambda *_: 'of this test'"
    )
    with (
        dask_cluster("elsewhere", 1, PYTHONPATH=str(Path("site").resolve())) as (address, _),
        pytest.raises(crucible.CrucibleError, match=r"cannot take work.*of this test"),
    ):
        crucible.verify_code(*write_demo(Path()), cluster=address)
    assert not Path(".crucible").exists()
