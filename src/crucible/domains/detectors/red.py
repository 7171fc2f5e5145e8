"""What red's searches against detectors share."""

from collections.abc import Sequence

from crucible.core.attacks import Candidate, SearchResult


def search_result(found: Sequence[Candidate], queries: int) -> SearchResult:
    """Each evasion once. All the queries count toward the first one's variant."""
    variant = found[0].variant if found else "no evasion"
    return SearchResult(candidates=tuple(dict.fromkeys(found)), queries={variant: queries})
