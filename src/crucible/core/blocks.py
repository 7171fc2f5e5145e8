"""What a page or a report is made of. Every string in a block is text, and never markup."""

from typing import Any, Literal

from crucible.core.records import Record, Witness


class Heading(Record):
    type: Literal["heading"] = "heading"
    text: str
    level: Literal[2, 3] = 3


class Text(Record):
    type: Literal["text"] = "text"
    text: str
    tone: Literal["plain", "alert", "aside"] = "plain"


class Items(Record):
    type: Literal["items"] = "items"
    items: list[str]


class Table(Record):
    type: Literal["table"] = "table"
    headings: list[str]
    rows: list[list[str]]


class Code(Record):
    type: Literal["code"] = "code"
    text: str
    language: Literal["", "diff"] = ""
    label: str = ""


class Side(Record):
    title: str
    pieces: list[str]
    """Its text, of which every second piece is marked."""


class Beside(Record):
    """Texts side by side, with their differences marked."""

    type: Literal["beside"] = "beside"
    sides: list[Side]


class Chart(Record):
    type: Literal["chart"] = "chart"
    caption: str
    spec: dict[str, Any]
    """Vega-Lite, with its data inline."""


Block = Heading | Text | Items | Table | Code | Beside | Chart


def table(headings: list[str], rows: Any) -> Table:
    return Table(headings=headings, rows=[[str(cell) for cell in row] for row in rows])


def witness_code(witness: Witness) -> list[Code]:
    """As code, so that every space survives being copied."""
    texts = {"input": witness.call, "expected": witness.expected, "actual": witness.actual}
    return [Code(label=label, text=text) for label, text in texts.items()]
