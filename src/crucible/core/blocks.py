"""What a page or a report is made of. Every string in a block is text, and never markup."""

from typing import Any, Literal

from crucible.core.records import Record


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


class Passage(Record):
    type: Literal["passage"] = "passage"
    before: str
    marked: str
    after: str


class Chart(Record):
    type: Literal["chart"] = "chart"
    caption: str
    spec: dict[str, Any]
    """Vega-Lite, with its data inline."""


Block = Heading | Text | Items | Table | Code | Passage | Chart


def table(headings: list[str], rows: Any) -> Table:
    return Table(headings=headings, rows=[[str(cell) for cell in row] for row in rows])
