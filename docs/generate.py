"""Write cli.md and python.md from the code. `make docs` runs this."""

import textwrap
from pathlib import Path

import griffe
import typer

from crucible.cli.app import app

DOCS = Path(__file__).parent
GENERATED = "<!-- Written by `make docs` from the code's help texts and docstrings. Edit those. -->"
CLI = """# Command reference

Look up any command and its options here, or with `--help`. The [glossary](glossary.md) defines the
terms, and the [quick start](quickstart.md) shows the commands at work.

```sh
crucible verify code --help
```"""
PYTHON = """# Python reference

Call Crucible from your own program. These are all of its public names. The
[glossary](glossary.md) defines the terms, and [Integrations](integrations.md) has longer examples.
This one runs on the files that `crucible init code` writes:

```python
import crucible

for verdict in crucible.verify_code("tasks.jsonl", "samples.jsonl").verdicts():
    print(verdict.task_id, verdict.verdict, verdict.witness)
```"""


def leaves(command, name="crucible"):
    """The commands that can be run, by their whole names."""
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, inner in sorted(command.commands.items()):
        yield from leaves(inner, f"{name} {word}")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ((" ".join(cell.split()).replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def cli_reference():
    root = typer.main.get_command(app)
    yield CLI
    yield root.help
    for name, command in leaves(root):
        context = typer.Context(command)
        yield f"## {name}"
        yield command.help
        yield f"    {name} {' '.join(command.collect_usage_pieces(context))}"
        records = (parameter.get_help_record(context) for parameter in command.params)
        yield table(["Argument or option", "Meaning"], [(f"`{n}`", text) for n, text in records])


def python_reference():
    package = griffe.load("crucible", search_paths=[DOCS.parent / "src"])
    yield PYTHON
    integrations = package["integrations"]
    for module in (package, *(integrations[name] for name in sorted(integrations.modules))):
        for name in module.exports or ():
            yield f"## {module.path}.{name}"
            yield from described(module[name])


def described(member):
    if member.is_function or "__init__" in member.members:
        signature = member.signature(return_type=member.is_function)
        yield f"```text\n{textwrap.fill(signature, 100, subsequent_indent='    ')}\n```"
    if member.docstring:
        yield member.docstring.value
    if not member.is_class:
        return
    public = [each for name, each in member.all_members.items() if is_public(name)]
    if fields := [each for each in public if each.is_attribute and each.annotation]:
        rows = [(f"`{f.name}`", f"`{f.annotation}`", meaning(f)) for f in fields]
        yield table(["Attribute", "Type", "Meaning"], rows)
    for method in (each for each in public if each.is_function):
        yield f"### {member.name}.{method.name}"
        yield from described(method)


def is_public(name):
    return name == "__call__" or not name.startswith("_")


def meaning(attribute):
    return attribute.docstring.value if attribute.docstring else ""


PAGES = {"cli.md": cli_reference, "python.md": python_reference}


def page(name):
    return "\n\n".join([GENERATED, *PAGES[name]()]) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (DOCS / name).write_text(page(name), encoding="utf-8")
