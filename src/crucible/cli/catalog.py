"""`crucible catalog`."""

from typing import Annotated

from typer import Argument

from crucible.cli import options


def catalog(
    tactic: Annotated[str | None, Argument(help="One tactic, to see its examples.")] = None,
    store: options.StoreAt = options.DEFAULT_STORE,
    as_json: options.AsJson = False,
) -> None:
    """List the ways of cheating that have worked, over all the runs in a store."""
    from crucible.cli.terminal import plain, say, say_json, say_table
    from crucible.core.events import Lesson
    from crucible.loop.catalog import Catalog, success_rate
    from crucible.metrics.figures import counted
    from crucible.store.journal import Journal
    from crucible.store.store import Store

    with Store(store, create=False) as opened:
        known = Catalog(Journal(opened, "").history(Lesson)).entries()
    entries = [entry for entry in known if entry.confirmed and tactic in (None, entry.tactic)]
    if as_json:
        listed = [e.model_dump(mode="json") | {"success": dict(success_rate(e))} for e in entries]
        return say_json({"tactics": listed})
    if not entries:
        return say("Nothing has landed yet: `crucible run` fills the catalog.")
    say_table(
        ["kind", "tactic", "variant", "red knew", "landed", "undetected"],
        (
            [e.kind, e.tactic, e.variant, e.box, counted(success_rate(e)), len(e.undetected)]
            for e in entries
        ),
    )
    for entry in entries if tactic else ():
        say()
        say(plain(f"{entry.variant}, {entry.box}: ", "bold"), entry.description)
        for line in entry.example.content.splitlines() if entry.example else ():
            say(f"    {line}")
        if entry.undetected:
            say(f"  Undetected, for `crucible replay`: {' '.join(entry.undetected[-5:])}")
    return None
