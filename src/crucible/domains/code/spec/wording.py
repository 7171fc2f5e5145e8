"""What a task's text says about its answers."""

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
