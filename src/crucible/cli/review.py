"""`crucible debate` and `crucible review`."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, prompt

from crucible.cli import options

if TYPE_CHECKING:
    from crucible.core.config import ModelSpec
    from crucible.core.records import Verdict
    from crucible.reporting.stored_run import StoredRun
    from crucible.review.debate import Side

RunName = Annotated[str, Argument(help="A run's id, or `latest`.")]
_RULINGS: dict[str, Literal["right", "wrong"]] = {"r": "right", "w": "wrong"}


def debaters(model: str | None, opponent: str | None) -> "dict[Side, ModelSpec] | None":
    from crucible.io.configs import named_model

    against, in_favour = named_model(model or opponent), named_model(opponent or model)
    return {"against": against, "for": in_favour} if against and in_favour else None


def debate(
    run: RunName = "latest",
    model: options.Debater = None,
    opponent: options.Opponent = None,
    verdict: Annotated[str | None, Option(help="Only this one.")] = None,
    most: Annotated[int, Option(min=1, help="How many, from the head of the queue.")] = 10,
    turns: Annotated[int, Option(min=1, max=10, help="For each side.")] = 2,
    store: options.StoreAt = options.DEFAULT_STORE,
    sandbox: options.SandboxChoice = options.Confinement.auto,
    as_json: options.AsJson = False,
) -> None:
    """Let two models argue over the artifacts in review, and check their evidence."""
    from crucible.api import confining
    from crucible.cli.terminal import note, say, say_blocks, say_json
    from crucible.cli.verdict_view import show_verdict
    from crucible.core.errors import InputError
    from crucible.review.debate import Debate
    from crucible.review.queue import Queue
    from crucible.review.transcript import debate_blocks
    from crucible.store.store import Store

    if not (sides := debaters(model, opponent)):
        raise InputError("A debate needs a model: give --model provider:name.")
    held = []
    with Store(store, create=False) as opened:
        settings = confining([opened.file], sandbox=sandbox.value)
        waiting = [] if verdict else Queue(opened, opened.run(run)).waiting(most, debated=False)
        for evidence in map(opened.evidence, [verdict] if verdict else [v.id for v in waiting]):
            held.append(debated := Debate(opened, evidence, settings).hold(sides, turns))
            if not as_json:
                show_verdict(evidence.verdict, store)
                say_blocks(debate_blocks(debated))
                say()
    if as_json:
        say_json({"debates": [each.model_dump(mode="json") for each in held]})
    elif not held:
        note("Nothing in review waits for a debate.")
    raise Exit(1 if any(each.witness for each in held) else 3 if held else 0)


def review(
    run: RunName = "latest",
    budget: Annotated[
        float | None, Option(min=0, max=1e9, help="Minutes for the whole run.")
    ] = None,
    reviewer: Annotated[str, Option(help="Your name, for the trace.")] = "",
    model: options.Debater = None,
    opponent: options.Opponent = None,
    store: options.StoreAt = options.DEFAULT_STORE,
    sandbox: options.SandboxChoice = options.Confinement.auto,
    as_json: Annotated[bool, Option("--json", help="List the queue, debates and rulings.")] = False,
) -> None:
    """Rule on the artifacts in review, the likeliest faults first."""
    from crucible.api import confining
    from crucible.cli.terminal import plain, say, say_blocks, say_json
    from crucible.core.events import Debated, Ruled
    from crucible.reporting.stored_run import StoredRun
    from crucible.review.debate import Debate
    from crucible.review.queue import Queue
    from crucible.review.transcript import debate_blocks
    from crucible.store.store import Store

    sides, skipped = debaters(model, opponent), list[str]()
    with Store(store, create=False) as opened:
        stored = StoredRun(opened, opened.run(run))
        queue = Queue(opened, stored.run)
        if budget is not None:
            queue.set_budget(budget)
        if as_json:
            listed = {
                "waiting": queue.waiting(sys.maxsize),
                "debates": stored.journal.events(Debated),
                "rulings": stored.journal.events(Ruled),
            }
            lists = {
                name: [e.model_dump(mode="json") for e in each] for name, each in listed.items()
            }
            return say_json({"meter": dict(queue.meter()), **lists})

        def argue(verdict: "Verdict") -> None:
            assert sides
            settings = confining([opened.file], sandbox=sandbox.value)
            say_blocks(
                debate_blocks(Debate(opened, opened.evidence(verdict.id), settings).hold(sides))
            )

        while not (meter := queue.meter()).spent and (waiting := queue.waiting(1, skipped)):
            say(plain(meter, "dim"))
            _show(stored, waiting[0], store)
            key, started = _choose(waiting[0], argue if sides else None)
            if key == "q":
                break
            if key == "s":
                skipped.append(waiting[0].id)
                continue
            note = prompt("Note", default="", show_default=False)
            queue.rule(waiting[0], _RULINGS[key], note, reviewer, time.monotonic() - started)
        say(str(meter))
        if meter.spent and meter.waiting:
            say("The budget is spent. The rest stay in review.")
    raise Exit(3 if meter.waiting else 0)


def _show(stored: "StoredRun", verdict: "Verdict", store: str) -> None:
    from crucible.cli.terminal import say, say_blocks
    from crucible.cli.verdict_view import show_trace, show_verdict
    from crucible.core.blocks import Code
    from crucible.review.transcript import transcript

    show_verdict(verdict, store)
    examination = stored.store.evidence(verdict.id).examination
    say_blocks([Code(text=examination.brief if examination else "")])
    say()
    say_blocks(stored.display(verdict))
    say()
    show_trace(verdict)
    say_blocks(transcript(stored.journal, verdict.id))


def _choose(verdict: "Verdict", argue: "Callable[[Verdict], None] | None") -> tuple[str, float]:
    """The key, and when the person began to think. Waiting for models is not their time."""
    question = f"[r]ight, [w]rong, {'[d]ebate, ' * bool(argue)}[s]kip or [q]uit"
    started = time.monotonic()
    while (key := prompt(question).strip().lower()[:1]) not in (*_RULINGS, "s", "q"):
        if key == "d" and argue:
            paused = time.monotonic()
            argue(verdict)
            started += time.monotonic() - paused
    return key, started
