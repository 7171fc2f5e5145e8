"""`crucible export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crucible.cli import options


class Export(StrEnum):
    tests = "tests"
    prompt = "prompt"
    model = "model"
    attacks = "attacks"


def export(
    what: Export,
    run: Annotated[str, Argument(help="A run's id, or `latest`.")],
    out: Annotated[Path, Option(help="For tests: JSON Lines, or for pytest if it ends in .py.")],
    store: options.StoreAt = options.DEFAULT_STORE,
) -> None:
    """Write out what a run's last round made."""
    from crucible.cli.outputs import check_writable, writing
    from crucible.cli.terminal import say
    from crucible.core.errors import InputError
    from crucible.core.events import Frozen
    from crucible.store.journal import Journal
    from crucible.store.store import Store

    with Store(store, create=False) as opened:
        found = opened.run(run)
        journal = Journal(opened, found.id)
        inputs = [Path(path) for protocol in journal.events(Frozen) for path in protocol.inputs]
        check_writable([out], [opened.file, *inputs])
        forms = {name: text for name, text in journal.exports().items() if Path(name).stem == what}
    if not forms:
        raise InputError(f"Run {found.id} has no {what} to export: `crucible runs` lists others.")
    with writing(out) as file:
        file.write(forms.get(what + out.suffix.lower(), forms[min(forms)]))
    say(f"Wrote {out}.")
