"""Read a user's checkout with git, and never write to it."""

import os
import subprocess
import tempfile
from pathlib import Path

from crucible.core.errors import InputError

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_BUILT = (".so", ".py")


def git(repo: Path, *arguments: str, **variables: str) -> str:
    environment = os.environ | {"GIT_OPTIONAL_LOCKS": "0"} | variables
    command = ["git", "-C", str(repo), "-c", "core.splitIndex=false", *arguments]
    try:
        done = subprocess.run(command, env=environment, capture_output=True)
    except FileNotFoundError:
        raise InputError("Checking a patch needs git: install it.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise InputError(f"git {arguments[0]} failed in {repo}: {said}")
    return done.stdout.decode(errors="surrogateescape")


def is_checkout(folder: Path) -> bool:
    return (folder / ".git").exists()


def commit_named(repo: Path, name: str) -> str | None:
    try:
        return git(repo, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
    except InputError:
        return None


def merge_base(repo: Path, base: str | None) -> str:
    """Where HEAD left `base`, or else the main branch."""
    named = (commit_named(repo, name) for name in ([base] if base else _MAIN_BRANCHES))
    commits = list(filter(None, named))
    if not commits:
        missing = f"no commit {base!r}" if base else "no branch named main or master"
        raise InputError(
            f"{repo} has {missing}: give --base, and fetch it if the clone is shallow."
        )
    try:
        return git(repo, "merge-base", "HEAD", *commits).strip()
    except InputError:
        raise InputError(
            f"HEAD shares no history with its base in {repo}: run `git fetch --unshallow`."
        ) from None


def diff_to_working_tree(repo: Path, commit: str) -> str:
    """With the files that git neither tracks nor ignores."""
    objects = repo / git(repo, "rev-parse", "--git-path", "objects").strip()
    with tempfile.TemporaryDirectory() as folder:
        aside = {
            "GIT_INDEX_FILE": f"{folder}/index",
            "GIT_OBJECT_DIRECTORY": folder,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(objects),
        }
        git(repo, "read-tree", "HEAD", **aside)
        git(repo, "add", "--all", **aside)
        return git(repo, "diff-index", "--cached", "--patch", "--binary", commit, **aside)


def export(repo: Path, commit: str, folder: Path) -> list[str]:
    """Write a commit's files, with no history. Returns the modules that a build left there."""
    index = {"GIT_INDEX_FILE": f"{folder}.index"}
    git(repo, "read-tree", commit, **index)
    git(repo, "checkout-index", "--all", f"--prefix={folder}/", **index)
    ignored = git(
        repo, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    return [
        path
        for path in ignored.split("\0")
        if path.endswith(_BUILT) and (folder / path).with_name("__init__.py").exists()
    ]
