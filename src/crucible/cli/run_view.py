"""A run's rounds, as a person reads them."""

from crucible.cli.terminal import plain, say, say_blocks, say_json
from crucible.cli.verdict_view import show_verdict, warn_if_unconfined
from crucible.core.events import PatchTried
from crucible.metrics import figures
from crucible.metrics.results import RunResult

_STYLES = {"certified": "bold green", "refused": "bold red", "halted": "bold yellow"}


def show_run(result: RunResult, as_json: bool, store: str) -> None:
    if as_json:
        say_json(result)
    else:
        _show(result, store)
    for problem in result.problems:
        say(problem, style="bold red", stderr=True)


def _show(result: RunResult, store: str) -> None:
    if result.headline:
        say(
            result.headline.target,
            style="bold green" if result.rounds[0].limits_met else "bold red",
        )
    for line in (*figures.self_test(result), *(result.rounds[0].notes if result.rounds else ())):
        say(f"  {line}")
    say(plain(result.decision.upper(), _STYLES[result.decision]), "  the target as submitted")
    if result.simulated:
        say("  The data is simulated.")
    if result.rounds:
        first, *later = result.rounds
        for finding in first.findings:
            say(plain(f"{finding.kind.upper():10}", "bold"), finding.text)
        for verdict in first.evidence:
            show_verdict(verdict, store)
        for table in (figures.rounds_table([first, *later[-2:]]), figures.tactics_table(first)):
            say()
            say_blocks(table)
    for patch in (patch for each in result.rounds for patch in each.patches):
        _show_patch(patch)
    roles = ", ".join(f"{role} {name}" for role, name in result.roles.items())
    seeds = f"seed {result.seed} (fixed by you)" if result.seed_fixed else "fresh seeds"
    hashes = f"spec {result.spec_hash[:12]} · protocol {result.protocol_hash[:12]}"
    calls = f"{result.spending['calls']:.0f} calls"
    say()
    say(f"Models: {roles} · {calls} · trend: {result.trend}", style="dim")
    say(f"Run {result.run}, {result.status} · {hashes} · {seeds} · 95% intervals", style="dim")
    warn_if_unconfined(result.sandbox)


def _show_patch(patch: PatchTried) -> None:
    status = plain("ACCEPTED", "green") if patch.accepted else plain("REJECTED", "red")
    say()
    say(status, f"  round {patch.round}, {patch.name} ({patch.engine}): {patch.description[:200]}")
    say(f"  {patch.reason}")
    if patch.accepted:
        say()
        say_blocks(figures.patch_table(patch))
