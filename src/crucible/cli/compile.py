"""`crucible compile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from crucible.cli import options
from crucible.cli.init import named_from, refuse_existing, research_draft
from crucible.cli.terminal import plain, say, say_json
from crucible.core.errors import InputError
from crucible.io.outputs import check_writable, writing

if TYPE_CHECKING:
    from crucible.compiler.results import Compiled

Kind = Literal["code", "tabular", "research", "series"]


def compile(
    text: Annotated[str, Argument(help="The task in words, or a file that holds it.")],
    out: Annotated[Path, Option(help="A spec module (.py) for code, else a config (.yaml).")],
    kind: Annotated[Kind, Option(help="The kind of system that the task is for.")] = "code",
    model: Annotated[str | None, Option(metavar=options.MODEL, help="Drafts more checks.")] = None,
    entry_point: Annotated[str | None, Option(help="The function's name, if in doubt.")] = None,
    data: Annotated[Path | None, Option(help="The table, series or documents.")] = None,
    label: Annotated[str | None, Option(help="The table's label column, if in doubt.")] = None,
    sandbox: options.Sandboxing = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Turn a task in plain words into a spec, and list what could not be made checkable."""
    from crucible.api import confining
    from crucible.compiler.code import compile_task
    from crucible.compiler.configs import compile_config
    from crucible.compiler.module_text import module_text
    from crucible.compiler.task_text import read_task_texts
    from crucible.io.configs import named_model

    refuse_existing(out)  # it may hold the owner's edits
    check_writable([out], [])
    if (out.suffix.lower() == ".py") != (kind == "code"):
        raise InputError("--out must end in .py for code, and in .yaml for another --kind.")
    drafter = named_model(model)
    tasks = read_task_texts(text, entry_point or "")
    if kind == "code":
        settings = confining([], sandbox=sandbox if drafter else "none")  # only drafts are run
        specs = [compile_task(task, drafter, settings) for task in tasks]
        written = module_text(specs)
        compiled = [spec.compiled for spec in specs]
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        template = _template(kind, data, label, out)
        written, *compiled = compile_config(tasks[0].text, template, out.parent, drafter)
    with writing(out) as file:
        file.write(written)
    if as_json:
        say_json({"out": str(out), "tasks": compiled})
    else:
        for each in compiled:
            _show(each)
        hint = "" if model else " No model drafted checks: see --model."
        say(f"Wrote {out}. Read it before you use it.{hint}")
    raise Exit(3 if any(each.problem for each in compiled) else 0)


def _template(kind: Kind, data: Path | None, label: str | None, out: Path) -> str:
    if not data:
        raise InputError(f"--kind {kind} needs --data.")
    if kind == "research":
        return research_draft(out, data, None, "agent: extractive")
    if kind == "series":
        from crucible.domains.series import draft as series

        return series.draft_config(data, named_from(out, data), None, [])
    from crucible.domains.tabular import draft as tabular

    return tabular.draft_config(data, named_from(out, data), label, None, None)


def _show(compiled: "Compiled") -> None:
    statuses = {"model": plain("UNACCEPTED ", "yellow"), "derived": plain("DERIVED    ", "green")}
    say(compiled.task, style="bold")
    for each in compiled.obligations:
        say("  ", statuses[each.by], f"{each.name}: {each.quote}")
    for line in compiled.shortfalls():
        say("  ", line.removeprefix("# "))
