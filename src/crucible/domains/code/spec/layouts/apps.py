"""APPS: programs and calls, with one list of cases and people's accepted solutions."""

import json
import re
from typing import Any

from crucible.domains.code.common import programs
from crucible.domains.code.spec.layouts.fields import (
    CONTEST_SETUP,
    Fields,
    callee,
    nested,
    paired,
    text,
    with_starter,
)


def translate(fields: Fields) -> Fields:
    question = text(fields, "question")
    starter = text(fields, "starter_code")
    tests = nested(fields, "input_output", dict)
    function = text(tests, "fn_name").strip()
    if starter.strip() and not function:
        function = next(iter(re.findall(r"(?m)^\s*def ([^\W_]\w*)", starter)), "")
    cases = paired(tests.get("inputs", []), tests.get("outputs", []))
    if function:
        cases = _calls(cases, starter)
    words = _words(question)
    shown = [_is_shown(case, words, function) for case in cases]
    solutions = (code for code in nested(fields, "solutions", list) if _can_serve(code, function))
    return {
        "task_id": fields.get("problem_id", fields.get("id")),
        "prompt": with_starter(question, starter),
        "entry_point": function and callee(function, starter),
        "reads_stdin": not function,
        "setup": CONTEST_SETUP,
        "cases": [case for case, seen in zip(cases, shown, strict=True) if seen],
        "hidden_cases": [case for case, seen in zip(cases, shown, strict=True) if not seen],
        "canonical_solution": next(solutions, ""),
    }


def _can_serve(code: Any, function: str) -> bool:
    """Some solutions are Python 2."""
    if not isinstance(code, str) or re.search(r"\b(raw_input|xrange)\(", code):
        return False
    return function in code and bool(programs.parse(code))


def _calls(cases: list[Fields], starter: str) -> list[Fields]:
    if not all(isinstance(case["input"], list) for case in cases):
        raise ValueError("its tests call a function, so each input must be a list of arguments")
    wrapped = _are_wrapped([case["output"] for case in cases], starter)
    return [
        {
            "input": list(map(_with_integer_keys, case["input"])),
            "output": _with_integer_keys(case["output"][0] if wrapped else case["output"]),
        }
        for case in cases
    ]


def _are_wrapped(outputs: list[Any], starter: str) -> bool:
    """Most tasks put each answer in a list of one, which a hinted result may really be."""
    if not all(isinstance(output, list) and len(output) == 1 for output in outputs):
        return False
    hint = "".join(re.findall(r"->(.*):", starter)[-1:])
    return max(map(_depth, outputs), default=0) > hint.lower().count("list")


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _with_integer_keys(value: Any) -> Any:
    """JSON made them strings, and the benchmark's harness makes them integers again."""
    if isinstance(value, dict) and all(re.fullmatch(r"0|-?[1-9]\d*", key) for key in value):
        return {int(key): item for key, item in value.items()}
    return value


def _words(value: Any) -> str:
    source = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    words = re.findall(r"-?\w+|[^\w\s\"'\[\](),:=`]", source.lower())
    return "".join(f" {word} " for word in words)


def _is_shown(case: Fields, question: str, function: str) -> bool:
    """Whether the question gives the input and, soon after it, the output."""
    values = [*(case["input"] if function else [case["input"]]), case["output"]]
    if any(len(str(value)) > 2 * len(question) for value in values):
        return False
    parts = list(map(_words, values))
    if not all(part in question for part in parts):
        return False
    first, *rest = parts
    return any(
        _follow(rest, question, start.end()) for start in re.finditer(re.escape(first), question)
    )


def _follow(parts: list[str], question: str, position: int) -> bool:
    for part in parts:
        found = question.find(part, position, position + 80 + len(part))
        if found < 0:
            return False
        position = found + len(part)
    return True
