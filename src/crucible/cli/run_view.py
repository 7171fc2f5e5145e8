"""A run's rounds, as a person reads them."""

from crucible.cli.terminal import plain, say, say_json, say_table
from crucible.cli.verdict_view import UNCONFINED, show_verdict
from crucible.core.blocks import Table
from crucible.core.events import PatchTried
from crucible.metrics import figures
from crucible.metrics.results import RunResult

_STYLES = {"certified": "bold green", "refused": "bold red", "halted": "bold yellow"}


def show_run(result: RunResult, as_json: bool, store: str) -> None:
    if as_json:
        say_json(result.model_dump(mode="json"))
    else:
        _show(result, store)
    for problem in result.problems:
        say(plain(problem, "bold red"), stderr=True)


def _show(result: RunResult, store: str) -> None:
    say(plain(result.decision.upper(), _STYLES[result.decision]), "  the target as submitted")
    for line in (*result.reasons, *(result.rounds[0].notes if result.rounds else ())):
        say(f"  {line}")
    if result.simulated:
        say("  The data is simulated.")
    if result.rounds:
        for finding in result.rounds[0].findings:
            say(plain(f"{finding.kind.upper():10}", "bold"), finding.text)
        for verdict in result.rounds[0].evidence:
            show_verdict(verdict, store)
        _show_table(figures.rounds_table([result.rounds[0], *result.rounds[1:][-2:]]))
        _show_table(figures.tactics_table(result.rounds[0]))
    for patch in (patch for each in result.rounds for patch in each.patches):
        _show_patch(patch)
    roles = ", ".join(f"{role} {name}" for role, name in result.roles.items())
    seeds = f"seed {result.seed} (fixed by you)" if result.seed_fixed else "fresh seeds"
    say()
    say(
        plain(
            f"Models: {roles} · {result.spending['calls']:.0f} calls · trend: {result.trend}", "dim"
        )
    )
    hashes = f"spec {result.spec_hash[:12]} · protocol {result.protocol_hash[:12]}"
    say(plain(f"Run {result.run}, {result.status} · {hashes} · {seeds} · 95% intervals", "dim"))
    if result.sandbox == "none":
        say(plain(UNCONFINED, "bold red"))


def _show_table(shown: Table) -> None:
    say()
    say_table(shown.headings, shown.rows)


def _show_patch(patch: PatchTried) -> None:
    status = plain(*(("ACCEPTED", "green") if patch.accepted else ("REJECTED", "red")))
    say()
    say(status, f"  round {patch.round}, {patch.name} ({patch.engine}): {patch.description[:200]}")
    say(f"  {patch.reason}")
    if patch.accepted:
        _show_table(figures.patch_table(patch))


def exit_status(result: RunResult) -> int:
    if result.status == "interrupted":
        return 130
    return 1 if result.decision != "certified" else 3 if result.status == "stopped" else 0
