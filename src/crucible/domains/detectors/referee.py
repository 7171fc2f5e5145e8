"""An attack starts from a known positive, and keeps that label if it keeps the constraints."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crucible.core.attacks import Claim, Origin, Response
from crucible.domains.detectors.common import Indices, Mask, Matrix


class Inadmissible(Exception):
    """An attack breaks the constraint that the message names."""


@dataclass(frozen=True)
class Evasions:
    """For each of some positives, whether a detector catches it, and what red's search achieved."""

    caught: Mask
    evaded: Mask
    attacks: Matrix
    """The best that was found, whether or not it evaded."""
    queries: Indices

    @property
    def robust(self) -> Mask:
        return self.caught & ~self.evaded


class DetectorReferee(ABC):
    @abstractmethod
    def admit(self, origin: Origin, content: str) -> Matrix:
        """The attack as numbers, whatever red says that it did. Raises `Inadmissible`."""

    @abstractmethod
    def respond(self, origins: Sequence[Origin], attacks: Matrix) -> Iterator[Response]:
        """What the detector makes of admitted attacks."""

    def query(self, claims: Sequence[Claim]) -> list[Response]:
        responses = {}
        admitted = {}
        for at, (origin, candidate) in enumerate(claims):
            try:
                admitted[at] = self.admit(origin, candidate.content)
            except Inadmissible as fault:
                responses[at] = Response(beaten=False, breaks_constraints=True, note=f"{fault}.")
        if admitted:
            origins = [claims[at][0] for at in admitted]
            scored = self.respond(origins, np.array([*admitted.values()]))
            responses.update(zip(admitted, scored, strict=True))
        return [responses[at] for at in range(len(claims))]
