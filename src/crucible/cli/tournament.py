"""`crucible tournament`."""

from crucible.cli import options


def tournament(
    store: options.StoreAt = options.DEFAULT_STORE, as_json: options.AsJson = False
) -> None:
    """Rank the checks by recall, false alarms and cost, from the runs in a store."""
    from crucible.cli.terminal import say_blocks, say_json
    from crucible.reporting.tournament import standings, tournament_blocks
    from crucible.store.store import Store

    with Store(store, create=False) as opened:
        ranked = standings(opened)
    if as_json:
        say_json({"checks": [each.model_dump(mode="json") for each in ranked]})
    else:
        say_blocks(tournament_blocks(ranked))
