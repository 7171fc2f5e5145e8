"""Files that a command writes: checked before the work starts, and never one of its inputs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from crucible.core.errors import InputError


def check_writable(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        if any(_same(path, other) for other in taken):
            raise InputError(f"{path} is already in use by this command: write to another file.")
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if nearest.is_dir() == (nearest is path) or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write {path}: name a file in a folder that you can write to.")
        taken.append(path)


def _same(one: Path, other: Path) -> bool:
    both_exist = one.exists() and other.exists()
    return one.samefile(other) if both_exist else one.resolve() == other.resolve()


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
