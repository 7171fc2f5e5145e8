"""A model-written guide to a simulated valley, and an agent that sounds surer than it is."""

from importlib.resources import files
from pathlib import Path
from typing import Any

ABOUT = "A guide to a simulated valley, and an agent that cites a source for whatever it says."
FILES = ("documents.jsonl", "questions.jsonl")


def write_demo(folder: Path) -> None:
    for name in FILES:
        (folder / name).write_bytes(files(__name__).joinpath(name).read_bytes())


def write_config(folder: Path) -> dict[str, Any]:
    write_demo(folder)
    return {
        "kind": "research",
        "simulated": True,
        "documents": folder / "documents.jsonl",
        "questions": folder / "questions.jsonl",
        "target": {"agent": "eager"},
        "attacked_questions": 30,
    }
