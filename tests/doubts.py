"""Runs of research answers, which reach `review` or `fail` in no time."""

from support import write_lines

from crucible import verify_research

SOURCES = [{"id": "1", "text": "Pears grow here. The Orla canal is 42 km long. It froze in 1963."}]
RIGHT = "The Orla canal is 42 km long [1]."
INVENTED = "The Orla canal is 42 km long [9]."


def doubtful(count):
    return [f"The Orla canal is {50 + n} km long [1]." for n in range(count)]


def verified(answers, store=".crucible", **fields):
    rows = [
        {"id": f"q{n}", "answer": a, "sources": SOURCES} | fields for n, a in enumerate(answers)
    ]
    return verify_research(write_lines("answers.jsonl", rows), workers=1, store=store)
