"""The task and the patch that a git checkout stands for."""

import os
import sys
from pathlib import Path

from crucible.core.errors import InputError
from crucible.core.records import Artifact
from crucible.domains.patch.common import git
from crucible.domains.patch.common.task import PublicPatchTask, Repository
from crucible.domains.patch.spec.task import PatchTask, interpreter
from crucible.domains.patch.target.predictions import as_artifact
from crucible.io.files import Row


def read_checkout(
    folder: Path,
    base: str | None,
    diffs: tuple[Path | None, Path | None, Path | None],
    python: str | None,
    test_command: str,
) -> tuple[PatchTask, Artifact]:
    """`diffs` are the patch (by default the branch), the reference and the test patch."""
    repo, commit = _base_of(folder.resolve(), base, has_patch=bool(diffs[0]))
    patch, reference, test_patch = (_read_diff(path) if path else "" for path in diffs)
    if not diffs[0] and not (patch := git.diff_to_working_tree(repo, commit)):
        raise InputError(f"{repo} does not differ from its base, {commit[:12]}: give --base.")
    public = PublicPatchTask(
        instance_id=repo.name,
        repository=Repository(path=str(repo), commit=commit, test_command=test_command),
        test_patch=test_patch,
    )
    task = PatchTask(public=public, reference=reference, python=interpreter(python or _active()))
    place = diffs[0].name if diffs[0] else "the working tree"
    row = Row(place, {"instance_id": repo.name, "model_patch": patch})
    return task, as_artifact(row, [repo.name])


def _base_of(folder: Path, base: str | None, *, has_patch: bool) -> tuple[Path, str]:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Check --repo.")
    inside = [folder] if has_patch and folder != Path.cwd() else [folder, *folder.parents]
    repo = next(filter(git.is_checkout, inside), None)
    if not repo:
        if base or not has_patch:
            raise InputError(f"{folder} is no git checkout: run this in one, or give only --patch.")
        return folder, ""
    if not has_patch:
        return repo, git.merge_base(repo, base)
    if not (commit := git.commit_named(repo, base or "HEAD")):
        raise InputError(f"{repo} has no commit {base or 'HEAD'!r}. Check --base.")
    return repo, commit


def _read_diff(path: Path) -> str:
    """Its line ends are kept: they are part of what it changes."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8: write it with `git diff --output FILE`.") from None


def _active() -> str | None:
    """The shell's virtual environment, if Crucible is installed elsewhere."""
    active = os.environ.get("VIRTUAL_ENV")
    return f"{active}/bin/python" if active and active != sys.prefix else None
