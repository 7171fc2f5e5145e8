"""`crucible compile`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from crucible.cli import options

if TYPE_CHECKING:
    from crucible.compiler.results import Compiled

_LISTS = (".jsonl", ".json", ".gz")


class Kind(StrEnum):
    code = "code"
    tabular = "tabular"
    research = "research"
    series = "series"


def compile(
    text: Annotated[str, Argument(help="The task in words, or a file that holds it.")],
    out: Annotated[Path, Option(help="A spec module (.py) for code, else a config (.yaml).")],
    kind: Kind = Kind.code,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="It drafts obligations.")
    ] = None,
    entry_point: Annotated[str | None, Option(help="The function, if that is not plain.")] = None,
    data: Annotated[Path | None, Option(help="The table, series or documents.")] = None,
    label: Annotated[str | None, Option(help="The table's label, if that is not plain.")] = None,
    sandbox: options.SandboxChoice = options.Confinement.auto,
    as_json: options.AsJson = False,
) -> None:
    """Turn a task in plain words into a spec, and list what could not be made checkable."""
    from crucible.cli.init import refuse_existing
    from crucible.cli.terminal import say, say_json
    from crucible.core.errors import InputError
    from crucible.io.configs import named_model
    from crucible.io.outputs import check_writable, writing

    refuse_existing(out)  # it may hold the owner's edits
    check_writable([out], [])
    if (out.suffix.lower() == ".py") != (kind is Kind.code):
        raise InputError("--out must end in .py for code, and in .yaml for another --kind.")
    drafter, tasks = named_model(model), _read(text, entry_point)
    if kind is Kind.code:
        from crucible.api import confining
        from crucible.compiler.code import compile_task
        from crucible.compiler.module_text import module_text

        settings = confining([], sandbox=sandbox.value if drafter else "none")  # else nothing runs
        specs = [compile_task(*task, drafter, settings) for task in tasks]
        written, compiled = module_text(specs), [each for _, each in specs]
    else:
        from crucible.compiler.configs import compile_config

        out.parent.mkdir(parents=True, exist_ok=True)
        written, one = compile_config(
            tasks[0][0], _template(kind, data, label, out), out.parent, drafter
        )
        compiled = [one]
    with writing(out) as file:
        file.write(written)
    if as_json:
        say_json({"out": str(out), "tasks": [each.model_dump(mode="json") for each in compiled]})
    else:
        for each in compiled:
            _show(each)
        say(
            f"Wrote {out}. Read it before you use it.",
            "" if model else " No model drafted checks: see --model.",
        )
    raise Exit(3 if any(each.problem for each in compiled) else 0)


def _read(text: str, entry_point: str | None) -> list[tuple[str, str, str | None]]:
    """Each task's text, id and function. Of a task file, only the prompts are read."""
    from crucible.core.errors import InputError
    from crucible.io.files import clean, read_rows, read_text

    path, tasks = Path(text), list[tuple[str, str, str | None]]()
    is_name = len(text.split()) == 1 or text.lower().endswith((".txt", ".md", ".py", *_LISTS))
    if not (is_name or os.path.isfile(text)):
        tasks = [(clean(text), "", entry_point)]
    elif path.suffix.lower() not in _LISTS:
        tasks = [(read_text(path), "", entry_point)]
    else:
        for place, fields, problem in read_rows(path):
            prompt, name = fields.get("prompt") or fields.get("text"), fields.get("entry_point")
            if not isinstance(prompt, str) or "task_id" not in fields:
                raise InputError(
                    f"{place} is not a task: {problem or 'it needs a `task_id` and a `prompt`'}."
                )
            if isinstance(tests := fields.get("test_list"), list):  # MBPP names its function there
                prompt = "\n".join(map(str, [prompt, *tests]))
            task_id = clean(str(fields["task_id"]).strip())
            tasks.append((clean(prompt), task_id, str(name or entry_point or "").strip()))
    if len({task_id for _, task_id, _ in tasks}) < len(tasks):
        raise InputError(f"{path} has two tasks with one id: rename one.")
    if not all(words.strip() for words, _, _ in tasks):
        raise InputError("The task is empty: say what the system must do.")
    return tasks


def _template(kind: Kind, data: Path | None, label: str | None, out: Path) -> str:
    from crucible.cli.init import named_from, research_draft
    from crucible.core.errors import InputError

    if not data:
        raise InputError(f"--kind {kind} needs --data.")
    if kind is Kind.research:
        return research_draft(out, data, None, "agent: extractive")
    if kind is Kind.series:
        from crucible.domains.series import draft as series

        return series.draft_config(data, named_from(out, data), None, [])
    from crucible.domains.tabular import draft as tabular

    return tabular.draft_config(data, named_from(out, data), label, None, None)


def _show(compiled: "Compiled") -> None:
    from crucible.cli.terminal import plain, say

    say(plain(compiled.task, "bold"))
    for each in compiled.obligations:
        status = (
            plain("UNACCEPTED ", "yellow") if each.by == "model" else plain("DERIVED    ", "green")
        )
        say("  ", status, f"{each.name}: {each.quote}")
    for line in compiled.shortfalls():
        say("  ", line.removeprefix("# "))
