"""A private copy of a repository's base, which is put back in order before each use.

Untrusted code writes to it, so no link in it is ever followed.
"""

import os
import shutil
import stat
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from crucible.domains.patch.common import git
from crucible.domains.patch.common.task import Repository, TaskProblem

MAX_FILES = 200_000
MAX_CHANGED_BYTES = 100 << 20
_LONG_AGO = 400_000_000
_NOT_COPIED = (".git", ".hg", ".crucible", ".venv", ".tox", "node_modules", "__pycache__")


class File(NamedTuple):
    content: bytes
    """Of a link, where it leads."""
    mode: int = stat.S_IFREG | 0o644

    @property
    def text(self) -> str:
        return self.content.decode(errors="surrogateescape")


def text_file(text: str) -> File:
    return File(text.encode(errors="surrogateescape"))


Changes = Mapping[str, File | None]
"""By path, what differs from the base. None is a file that is gone."""

_Stamp = tuple[int, ...]
_FOLDER: _Stamp = ()
_STALE: _Stamp = (0,)


class TooLarge(Exception):
    pass


class WorkingCopy:
    def __init__(self, repository: Repository) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="crucible-")).resolve()
        self.close = weakref.finalize(self, _remove, self.home)
        self.root = self.home / "work/repository"
        self.temporary = self.home / "work/temporary"
        self._base = self.home / "base"
        _export(repository, self._base)
        self.files = [path for path, stamp in _scan(self._base) if stamp]
        if len(self.files) > MAX_FILES:
            raise TaskProblem(f"{repository.path} has over {MAX_FILES:,} files")
        shutil.copytree(self._base, self.root, symlinks=True)
        self._clean = dict(_scan(self.root))
        self._laid: set[str] = set()

    def read(self, path: str, changes: Changes | None = None) -> str:
        """A file's text, or nothing if there is no such file."""
        file = changes[path] if changes and path in changes else self.original(path)
        return file.text if file and stat.S_ISREG(file.mode) else ""

    def original(self, path: str) -> File | None:
        return _read(self._base / path) if self._clean.get(path) else None

    def lay(self, changes: Changes) -> None:
        """Make it the base with these changes, and nothing else."""
        now = dict(_scan(self.root, self._clean))
        for path, stamp in now.items():
            if stamp != self._clean.get(path):
                _remove(self.root / path)
        for path, stamp in self._clean.items():
            if stamp != now.get(path):
                self._restore(path)
        _remove(self.temporary)
        self.temporary.mkdir()
        self._laid = set(changes)
        for path in changes:
            if self._clean.get(path):
                _remove(self.root / path)
                self._clean[path] = _STALE
        for path, file in changes.items():
            if file:
                self._write(path, file)

    def _restore(self, path: str) -> None:
        if self._clean[path] == _FOLDER:
            (self.root / path).mkdir(exist_ok=True)
        else:
            _remove(self.root / path)
            shutil.copy2(self._base / path, self.root / path, follow_symlinks=False)
            self._clean[path] = _stamp((self.root / path).lstat())

    def _write(self, path: str, file: File) -> None:
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            folder = self.root / parent
            if folder.is_symlink() or not folder.is_dir():
                _remove(folder)
                folder.mkdir()
        _remove(place := self.root / path)
        if stat.S_ISLNK(file.mode):
            place.symlink_to(os.fsdecode(file.content))
        else:
            place.write_bytes(file.content)
            place.chmod(0o755 if file.mode & 0o100 else 0o644)
            # Python trusts a compiled file if its source has the same size and the same second.
            os.utime(place, (_LONG_AGO, _LONG_AGO))

    def changes(self) -> dict[str, File | None]:
        """How it now differs from the base."""
        now = {path: stamp for path, stamp in _scan(self.root) if stamp}
        touched = [path for path in now if now[path] != self._clean.get(path)]
        if sum(now[path][1] for path in touched) > MAX_CHANGED_BYTES:
            raise TooLarge
        found: dict[str, File | None] = {path: None for path in self.files if path not in now}
        found |= {path: _read(self.root / path) for path in touched}
        return {path: file for path, file in sorted(found.items()) if file != self.original(path)}

    def keep_compiled(self) -> None:
        """After a trusted run, so that the next one need not compile the base again."""
        changed = {(path.parent, path.stem) for path in map(PurePosixPath, self._laid)}
        for path, stamp in list(_scan(self.root)):
            place = PurePosixPath(path)
            source = place.parent.parent, place.name.partition(".")[0]
            is_new = place.suffix == ".pyc" and path not in self._clean
            if is_new and source not in changed and (self._base / source[0]).is_dir():
                (self._base / path).parent.mkdir(exist_ok=True)
                shutil.copy2(self.root / path, self._base / path, follow_symlinks=False)
                self._clean.setdefault(str(place.parent), _FOLDER)
                self._clean[path] = stamp


def _export(repository: Repository, folder: Path) -> None:
    source = Path(repository.path)
    if not source.is_dir():
        raise TaskProblem(f"there is no folder {source}")
    if not repository.commit:
        shutil.copytree(source, folder, symlinks=True, ignore=shutil.ignore_patterns(*_NOT_COPIED))
        for place, _, _ in os.walk(folder):  # the source may be read-only
            os.chmod(place, 0o755)
        return
    folder.mkdir()
    for built in git.export(source, repository.commit, folder):
        shutil.copy2(source / built, folder / built, follow_symlinks=False)


def _scan(root: Path, known: Mapping[str, _Stamp] | None = None) -> Iterator[tuple[str, _Stamp]]:
    """Parents come first. With `known`, it does not look inside any other folder."""
    pending = [""]
    for folder in pending:
        place = f"{root}/{folder}"
        if not os.access(place, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(place, 0o755)
        with os.scandir(place) as entries:
            for entry in entries:
                path = folder + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    yield path, _stamp(entry.stat(follow_symlinks=False))
                    continue
                yield path, _FOLDER
                if known is None or known.get(path) == _FOLDER:
                    pending.append(f"{path}/")


def _stamp(status: os.stat_result) -> _Stamp:
    """No program can set the time of a file's last change."""
    return status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns


def _read(path: Path) -> File:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return File(os.fsencode(os.readlink(path)), stat.S_IFLNK)
    return File(path.read_bytes(), stat.S_IFREG | (0o755 if mode & 0o100 else 0o644))


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):  # a test may lock its folders, or nest them deeply
        subprocess.run(["chmod", "-R", "u+rwx", path], capture_output=True)
        subprocess.run(["rm", "-rf", path], capture_output=True)
