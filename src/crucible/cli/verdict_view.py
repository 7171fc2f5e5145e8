"""Verdicts and their summary, as a person reads them."""

import heapq
import shlex
from collections.abc import Iterable, Mapping

from crucible.cli.options import DEFAULT_STORE
from crucible.cli.terminal import plain, say, say_table
from crucible.core.records import VISIBLE, Decision, Outcome, Verdict
from crucible.metrics.figures import models_table
from crucible.metrics.summary import Summary
from crucible.metrics.tree import tree_of, walk

SHOWN = 10
UNCONFINED = "UNCONFINED: the code ran with no sandbox, so it could have read the answers."
_STYLES = {"fail": "bold red", "review": "bold yellow", "error": "bold magenta", "pass": "green"}


def exit_status(counts: Mapping[str, int]) -> int:
    return 1 if counts.get("fail") else 3 if counts.get("review") or counts.get("error") else 0


def show_summary(summary: Summary) -> None:
    shown = models_table(summary)
    say_table(shown.headings, shown.rows)
    if disputed := summary.disputed_tasks:
        say(f"In dispute, where most solutions agree against the reference: {', '.join(disputed)}")


def show_footer(summary: Summary) -> None:
    for line in summary.notes:
        say(line)
    seed = f"seed {summary.seed} ({'fixed by you' if summary.seed_fixed else 'fresh'})"
    about = f"Run {summary.run}, {summary.status} · spec {summary.spec_hash[:12]} · {seed}"
    say(plain(f"{about} · 95% intervals", "dim"))
    if summary.sandbox == "none":
        say(plain(UNCONFINED, "bold red"))


def _passes_visible(verdict: Verdict) -> bool:
    return any(f.oracle == VISIBLE and f.outcome is Outcome.CLEAR for f in verdict.findings)


def show_worst(verdicts: Iterable[Verdict], total: int, store: str, most: int = SHOWN) -> None:
    """Silent failures come first: the user's own tests already show the others."""

    def order(verdict: Verdict) -> tuple[bool, bool]:
        return verdict.verdict is not Decision.FAIL, not _passes_visible(verdict)

    for verdict in heapq.nsmallest(most, (v for v in verdicts if v.lead), key=order):
        show_verdict(verdict, store)
    if total > most:
        say(f"… and {total - most} more: `crucible runs latest{_store_flag(store)}` lists all.")


def _store_flag(store: str) -> str:
    if store == DEFAULT_STORE:
        return ""
    return f" --store {'URL' if '@' in store else shlex.quote(store)}"  # it may hold a password


def show_verdict(verdict: Verdict, store: str) -> None:
    who = f"{verdict.task_id} ({verdict.model or verdict.source})".strip()
    tests = "   passes its visible tests" if _passes_visible(verdict) else ""
    say(plain(f"{verdict.verdict.upper():7}", _STYLES[verdict.verdict]), who, plain(tests, "dim"))
    if lead := verdict.lead:
        say(f"       {lead.detail}")
        replay = f"crucible replay {verdict.id}{_store_flag(store)}"
        again = "" if lead.oracle == "input" else f" · {replay}"
        say(plain(f"       {lead.oracle.replace('_', '-')}{again}", "dim"))


def show_trace(verdict: Verdict) -> None:
    for depth, node in walk(tree_of(verdict.findings)):
        branch, here = "   " * (depth - 1) + "└─ " * bool(depth), " ← here" * node.broke_here
        label = plain(node.label + here, "bold" * node.broke_here)
        say(f"{node.outcome:11}{branch}", label, plain(f"  {node.detail}".rstrip(), "dim"))
    if verdict.witness:
        for name, value in verdict.witness:
            say(f"{name + ':':10}{value}")
