"""What a task's text says about its inputs and its answers."""

import re

_SEVERAL = re.compile(
    r"(?i)\b(multiple|several|many|more than one)( \w+){0,2} (answers?|solutions?)\b[^.]*\bany\b"
    r"|\b(return|print|output|find|give)s?\b[^.]{0,40}"
    r"\bany (one|of them|of these|valid|such|two|solution|answer|pair)\b"
    r"|\bany (of them|one|such \w+|valid \w+) (will be|is) (accepted|considered correct|fine)"
    r"|\b(return|print|output)\b[^.]*\bin any order\b"
)


def allows_several(prompt: str) -> bool:
    return bool(_SEVERAL.search(prompt))


_PROMISE = re.compile(
    r"(?i)\balways (exists?|be|ha)|guarantee|\bassume"
    r"|\b(is|are|a) valid\b|exactly one (solution|answer)"
)


def promises_something(prompt: str) -> bool:
    """Whether it says that its inputs meet a condition, which examples may not show."""
    return bool(_PROMISE.search(prompt))


_STATED_LIMIT = re.compile(
    r"(?:<=|≤|at most|up to|exceeds?|between \S+ and|from \S+ to|(<|less th[ae]n|below))"
    r"\s*(\d+)(?:\s*(?:\^|\*\*)\s*(\d\d?))?"
)


def stated_limits(prompt: str) -> tuple[float, ...]:
    found = _STATED_LIMIT.findall(prompt)
    bounds = [(int(base) ** int(power or 1), bool(strict)) for strict, base, power in found]
    # A strict bound counts both ways, since examples often sit on it.
    return tuple(limit for bound, strict in bounds for limit in (bound - strict, bound))
