"""Hashes that seal content, and seeds that follow from one another."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def seal(tasks: Mapping[str, str]) -> str:
    """One hash for a whole spec, whatever the order of its tasks."""
    return digest("".join(sorted(map(digest, tasks.values()))))


def fresh_seed() -> int:
    # 53 bits, so that the seed survives any JSON reader.
    return secrets.randbits(53)


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed for one purpose, from which neither `seed` nor its other children can be guessed."""
    return int(digest(repr((seed, *purpose)))[:13], 16)


class Entropy:
    """A run's seeds: each one fresh when it is drawn, unless the user fixed them all."""

    def __init__(self, fixed: int | None) -> None:
        self._fixed, self._drawn = fixed, 0

    def draw(self) -> int:
        self._drawn += 1
        return fresh_seed() if self._fixed is None else derive_seed(self._fixed, self._drawn)


def file_hashes(paths: Iterable[Path]) -> dict[str, str]:
    """Of those that are files."""
    hashes = {}
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes
