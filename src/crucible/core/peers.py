"""Which artifacts get a seat in the differential oracle's vote."""

from collections import Counter
from collections.abc import Iterable

from crucible.core.records import Artifact

PEERS_PER_FAMILY, MAX_PEERS = 6, 24


def choose_peers(
    artifacts: Iterable[Artifact], seats: int = PEERS_PER_FAMILY
) -> tuple[Artifact, ...]:
    """The first few distinct artifacts of each known family."""
    peers: dict[tuple[str, str], Artifact] = {}
    seated: Counter[str] = Counter()
    for artifact in artifacts:
        if artifact.problem or not artifact.family or (artifact.family, artifact.content) in peers:
            continue
        if seated[artifact.family] < (seats if len(peers) < MAX_PEERS else 1):
            seated[artifact.family] += 1
            peers[artifact.family, artifact.content] = artifact
        if len(peers) == 2 * MAX_PEERS:
            break
    return tuple(peers.values())
