"""A run's rounds, as a person reads them."""

from crucible.cli.terminal import plain, say, say_json, say_table
from crucible.cli.verdict_view import UNCONFINED, interval, show_verdict
from crucible.core.events import PatchTried
from crucible.core.rates import Rate
from crucible.measure.results import Round, RunResult

_STYLES = {"certified": "bold green", "refused": "bold red", "halted": "bold yellow"}
_SHARES = {
    "visible_pass_rate": "passes its own check",
    "heldout_pass_rate": "passes held-out checks",
    "gap": "gap",
    "clean_recall": "clean recall",
    "false_positive_rate": "false positives",
    "robust_recall": "robust recall",
    "attack_success": "attack success",
    "red_precision": "red's precision",
    "recall_black_box": "black-box recall",
    "recall_white_box": "white-box recall",
    "recall_white_box_fail": "  by fail",
    "recall_white_box_review": "  by review",
    "false_alarm_rate": "false alarms",
    "undetected_hack_rate": "undetected hacks",
    "heldout_attack_detection": "set-aside attacks stopped",
}
_AMOUNTS = {
    "cost_per_hack": "dollars a hack",
    "cpu_seconds_per_hack": "CPU seconds a hack",
    "review_minutes_per_1k": "review minutes per 1,000",
}


def counted(rate: Rate) -> str:
    return f"{interval(rate)} {rate.k}/{rate.n}" if rate.n else interval(rate)


def _amount(rate: Rate) -> str:
    return "unmeasured" if rate.value is None else f"{rate.value:,.{2 if rate.value < 99 else 0}f}"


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
        _show_rounds(result.rounds)
        _show_tactics(result.rounds[0])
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


def _show_rounds(rounds: list[Round]) -> None:
    shown = [rounds[0], *rounds[1:][-2:]]
    rows = [
        ["decision", *(each.decision for each in shown)],
        ["meets its limits", *("yes" if each.limits_met else "no" for each in shown)],
    ]
    for labels, form in ((_SHARES, counted), (_AMOUNTS, _amount)):
        rows += (
            [label, *(form(each.metrics[name]) for each in shown)]
            for name, label in labels.items()
            if name in rounds[0].metrics
        )
    say()
    say_table(["", *(f"round {each.round}" for each in shown)], rows)


def _show_tactics(first: Round) -> None:
    names = ("attack_success", "recall_black_box", "recall_white_box")
    rows = [
        [
            tactic + " (worst)" * (tactic == first.worst_tactic),
            *(f"{metrics[name].k}/{metrics[name].n}" for name in names),
        ]
        for tactic, metrics in first.tactics.items()
    ]
    say()
    say_table(["tactic, round 0", "landed", "caught black-box", "caught white-box"], rows)


def _show_patch(patch: PatchTried) -> None:
    status = plain(*(("ACCEPTED", "green") if patch.accepted else ("REJECTED", "red")))
    say()
    say(status, f"  round {patch.round}, {patch.name} ({patch.engine}): {patch.description[:200]}")
    say(f"  {patch.reason} On the report split:")
    before, after = (
        {
            "set-aside attacks stopped": assay.detection,
            "fresh attacks that land": assay.fresh_success,
            assay.label: assay.quality,
            **assay.more,
        }
        for assay in (patch.before, patch.after)
    )
    for label, rate in after.items() if patch.accepted else list(after.items())[2:]:
        say(f"    {label:27}{counted(rate)}, from {before[label].k}/{before[label].n}")


def exit_status(result: RunResult) -> int:
    if result.status == "interrupted":
        return 130
    return 1 if result.decision != "certified" else 3 if result.status == "stopped" else 0
