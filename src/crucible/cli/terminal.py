"""Print to a terminal. Users' text stays text: no markup or escape code in it has any effect."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from crucible.core import blocks

_PIPED_WIDTH = 200


def plain(text: object, style: str = "") -> Text:
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)), style)


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr)
    return console if console.is_terminal else Console(stderr=stderr, width=_PIPED_WIDTH)


def say(*parts: str | Text, stderr: bool = False) -> None:
    line = Text.assemble(*(plain(part) if isinstance(part, str) else part for part in parts))
    _console(stderr=stderr).print(line, soft_wrap=True)


def note(text: str) -> None:
    say(text, stderr=True)


def say_json(value: object) -> None:
    print(json.dumps(value))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    _console().print(table)


def say_blocks(shown: Iterable[blocks.Block]) -> None:
    for block in shown:
        match block:
            case blocks.Heading():
                say()
                say(plain(block.text, "bold"))
            case blocks.Table() if block.headings:
                say_table(block.headings, block.rows)
            case blocks.Table():
                for name, *values in block.rows:
                    say(plain(f"{name}: ", "dim"), " ".join(values))
            case blocks.Text():
                say(plain(block.text, "dim" * (block.tone == "aside")))
            case blocks.Code() | blocks.Items():
                lines = (
                    block.items if block.type == "items" else block.text.expandtabs().splitlines()
                )
                for line in lines:
                    say(f"    {line}")
            case blocks.Passage():
                say("    ", block.before, plain(block.marked, "reverse"), block.after)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    console = _console(stderr=True)
    columns = (TextColumn(label), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
