"""The Python that a guest runs in: ours, or one that the user names."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
from functools import cache
from typing import NamedTuple

from crucible.core.errors import InputError

OLDEST = (3, 10)
_ANSWER_SECONDS = 30
# Any Python must get as far as saying its version.
_QUESTION = """
import json, site, sys, sysconfig
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
prefix = getattr(sys, "base_prefix", sys.prefix)
own = [prefix + "/lib", sysconfig.get_path("stdlib")]
print(json.dumps([sys.version_info[:2], sys.executable, own, user + site.getsitepackages()]))
"""


class Interpreter(NamedTuple):
    executable: str
    """Links are not followed, since a virtual environment's Python is a link out of it."""
    standard_library: list[str]
    libraries: list[str]


def find_interpreter(name: str | None) -> Interpreter:
    """`name` is a path, or a command on PATH. None is the Python that runs Crucible."""
    if name is None:
        user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
        standard = [f"{sys.base_prefix}/lib", sysconfig.get_path("stdlib")]
        return Interpreter(sys.executable, standard, _folders([*user, *site.getsitepackages()]))
    found = shutil.which(os.path.expanduser(name))
    if not found:
        raise InputError(
            f"There is no Python to run at {name!r}: give --python an interpreter, "
            "such as .venv/bin/python."
        )
    return _ask(os.path.abspath(found), os.getcwd())


@cache
def _ask(path: str, folder: str) -> Interpreter:
    """A version manager's stand-in chooses by the folder, and names the real interpreter."""
    # No file in that folder may be taken for a standard module.
    question = f"import sys; sys.path[:] = filter(None, sys.path)\n{_QUESTION}"
    try:
        answer = subprocess.run(
            [path, "-E", "-c", question],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ANSWER_SECONDS,
            check=True,
        )
        version, executable, standard, libraries = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, TypeError, IndexError):
        raise InputError(
            f"{path} does not answer as Python does: give --python a working interpreter."
        ) from None
    if tuple(version) < OLDEST:
        raise InputError(
            f"{path} is Python {version[0]}.{version[1]}: "
            f"give --python {OLDEST[0]}.{OLDEST[1]} or later."
        )
    return Interpreter(executable, standard, _folders(libraries))


def _folders(paths: list[str]) -> list[str]:
    return list(filter(os.path.isdir, paths))
