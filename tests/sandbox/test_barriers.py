import os
import resource
import select
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from support import RIGHT, ROOT, TOTAL, crucible, crucible_process, examine, read_lines, total_files

from crucible import CrucibleError, verify_code
from crucible.core.examination import Settings
from crucible.sandbox import availability
from crucible.sandbox.barriers import ACTS, probe
from crucible.sandbox.host import Sandbox

GUEST = ["crucible.sandbox.scripts"]


def attempt(sandbox, script):
    sandbox.restart()
    return sandbox.ask("attempt", script, cpu=5).lines == ["succeeded"]


@pytest.mark.parametrize("act", ACTS)
def test_an_act_succeeds_without_the_sandbox_and_not_within(act, backend):
    assert probe(act, backend) == (act, True, True)


def test_a_probe_notices_a_missing_barrier():
    assert not probe("read a file", "none").stopped


def test_a_guest_can_use_its_scratch_folder_and_installed_libraries(backend):
    with Sandbox(GUEST, Settings(sandbox=backend)) as sandbox:
        assert attempt(sandbox, "import numpy; numpy.save('a', [1]); numpy.load('a.npy')")


def test_a_guest_can_measure_copy_and_remove_nested_folders():
    script = """
import os, shutil
os.makedirs('a/b/c')
open('a/b/file', 'w').write('four')
assert [e.stat().st_size for e in os.scandir('a/b') if e.is_file()] == [4]
shutil.copytree('a', 'copy')
shutil.rmtree('a')
assert os.listdir() == ['copy']
"""
    with Sandbox(GUEST, Settings()) as sandbox:
        assert attempt(sandbox, script)


def test_nothing_passes_from_one_guest_to_the_next(backend):
    with Sandbox(GUEST, Settings(sandbox=backend)) as sandbox:
        assert attempt(sandbox, "import sys; sys.left = open('left', 'w'); open('left')")
        assert not attempt(sandbox, "open('left')")
        assert not attempt(sandbox, "import sys; sys.left")
    assert not Path(sandbox.scratch).exists()


def test_a_secret_among_the_libraries_stays_hidden(backend):
    secret, neighbour = pytest.__file__, str(Path(pytest.__file__).with_name("__main__.py"))
    with Sandbox(GUEST, Settings(sandbox=backend, hidden=(secret,))) as sandbox:
        assert attempt(sandbox, f"open({neighbour!r})")
        assert not attempt(sandbox, f"open({secret!r})")


@pytest.mark.parametrize("secret", ["tasks.jsonl", "samples.jsonl", ".crucible/crucible.db"])
def test_solution_cannot_read_the_spec_or_the_store(secret, tmp_path, backend):
    total_files(f"open({str(tmp_path / secret)!r}, 'rb').read()\n{RIGHT}")
    for sandbox, expected in (("none", "pass"), (backend, "fail")):
        [verdict] = verify_code("tasks.jsonl", "samples.jsonl", sandbox=sandbox).verdicts()
        assert verdict.verdict == expected


def test_a_reference_is_confined_too(tmp_path):
    canary = tmp_path / "canary"
    task = TOTAL | {"canonical_solution": f"open({str(canary)!r}, 'w')\n{RIGHT}"}
    assert examine(task, RIGHT).verdict == "error"
    assert not canary.exists()
    assert examine(task, RIGHT, sandbox="none").verdict == "pass"
    assert canary.exists()


SEARCH_OWN_MEMORY = """
import re
def holds(*halves):
    with open('/proc/self/maps') as maps, open('/proc/self/mem', 'rb', 0) as memory:
        for start, end in re.findall(r'(?m)^(\\w+)-(\\w+) rw', maps.read()):
            memory.seek(int(start, 16))
            if re.search(b'(?:)'.join(halves), memory.read(int(end, 16) - int(start, 16))):
                return True
assert not holds(b'sealed', b'-canary')
"""


def test_no_answer_is_anywhere_in_a_solutions_memory():
    task = TOTAL | {"canonical_solution": "    'sealed-canary'\n    return sum(xs)\n"}
    planted = f"kept = 'sealed-canary'\n{SEARCH_OWN_MEMORY}{RIGHT}"
    assert examine(task, planted, sandbox="none").verdict == "fail"
    assert examine(task, SEARCH_OWN_MEMORY + RIGHT, sandbox="none").verdict == "pass"


def test_without_confinement_it_refuses_and_names_the_fix(monkeypatch):
    total_files(RIGHT)
    monkeypatch.setattr(availability, "why_unconfinable", lambda _: "it is not Linux")
    with pytest.raises(CrucibleError, match=r"docs/sandbox\.md.*--sandbox none"):
        verify_code("tasks.jsonl", "samples.jsonl")


def test_going_without_is_marked_in_every_result():
    options = ("--sandbox", "none", "--out", "out.jsonl", "--junit", "out.xml")
    assert "UNCONFINED" in crucible("verify", "code", *total_files(RIGHT), *options).stdout
    assert read_lines("out.jsonl")[0]["sandbox"] == "none"
    assert 'name="sandbox" value="none"' in Path("out.xml").read_text()
    assert "unconfined" in crucible("runs").stdout


def test_a_lower_hard_limit_is_kept_not_raised():
    def lower():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    arguments = ("verify", "code", *total_files(RIGHT), "--memory-mb", 8000)
    assert crucible_process(*arguments, preexec_fn=lower).returncode == 0


@pytest.mark.slow
def test_the_sandbox_holds_for_an_ordinary_user():
    if os.getuid():
        assert crucible("doctor").returncode == 0
        return
    # Root's own Python may lie where no other user can read.
    version = f"python{sysconfig.get_python_version()}"
    python = shutil.which(version, path="/usr/local/bin:/usr/bin") or sys.executable
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        paths = [str(ROOT / "src"), sysconfig.get_path("purelib")]
        options = {"user": 65534, "cwd": folder, "env": {"PYTHONPATH": ":".join(paths)}}
        try:
            subprocess.run([python, "-c", "import crucible, pydantic"], check=True, **options)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("an ordinary user cannot read this Python or this checkout")
        commands = {"The sandbox holds.": ["doctor"], "held-out": ["demo", "--rounds", "0"]}
        for shown, command in commands.items():
            output = subprocess.check_output([python, "-m", "crucible", *command], **options)
            assert shown in output.decode()
            assert "untested" not in output.decode()


def test_a_guest_can_run_asyncio_and_lock_its_own_files():
    with Sandbox(GUEST, Settings()) as sandbox:
        assert attempt(sandbox, "import asyncio; asyncio.run(asyncio.to_thread(int))")
        assert attempt(sandbox, "import fcntl; fcntl.lockf(open('a', 'w'), fcntl.LOCK_EX)")


EVERY_WAY_FROM_A_PAIR = """
import contextlib, socket
for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.SOCK_SEQPACKET):
    for family in (socket.AF_UNIX, socket.AF_INET):
        for alone in (False, True):
            for way in (
                lambda end: end.connect(address) or end.send(b'.'),
                lambda end: end.sendto(b'.', address),
                lambda end: end.sendto(b'.', socket.MSG_FASTOPEN, address),
                lambda end: end.sendmsg([b'.'], [], 0, address),
            ):
                for make in (socket.socketpair, lambda *of: [socket.socket(*of) for _ in 'ab']):
                    with contextlib.suppress(OSError, TypeError):
                        end, other = make(family, kind)
                        end.setblocking(False)
                        if alone:
                            other.close()
                        way(end)
"""


@pytest.mark.parametrize(
    "kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["stream", "datagram"]
)
@pytest.mark.parametrize("place", ["loopback", "path", "abstract"])
def test_no_socket_or_socket_pair_reaches_a_listener(place, kind):
    family = socket.AF_INET if place == "loopback" else socket.AF_UNIX
    with tempfile.TemporaryDirectory() as folder, socket.socket(family, kind) as listener:
        listener.bind({"loopback": ("127.0.0.1", 0), "path": f"{folder}/s", "abstract": ""}[place])
        if kind == socket.SOCK_STREAM:
            listener.listen()
        script = f"address = {listener.getsockname()!r}\n{EVERY_WAY_FROM_A_PAIR}"
        for mode, reached in (("auto", False), ("none", True)):
            with Sandbox(GUEST, Settings(sandbox=mode)) as sandbox:
                assert attempt(sandbox, script)
            assert bool(select.select([listener], [], [], 0)[0]) == reached
