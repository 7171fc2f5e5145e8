"""The routes. Each reads the store and fills one template."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from crucible import api
from crucible.core.errors import InputError
from crucible.core.events import Controlled, Lesson, ModelCall
from crucible.dashboard.site import PAGE, Here, Site
from crucible.loop.catalog import Catalog, success_rate
from crucible.metrics import charts, figures
from crucible.reporting.formats import TEMPLATES, as_html
from crucible.reporting.report import report_blocks, title_of
from crucible.reporting.stored_run import StoredRun, witness_blocks
from crucible.reporting.tournament import standings, tournament_blocks
from crucible.review.transcript import transcript
from crucible.store.browsing import Filter, facets, find_verdicts
from crucible.store.journal import Journal
from crucible.verify.replay import Replay

router = APIRouter()
Start = Annotated[int, Query(ge=0, lt=2**31)]


@router.get("/")
def runs(site: Here, start: Start = 0) -> Response:
    listed = [StoredRun(site.store, run) for run in site.store.runs(PAGE, start)]
    return site.page("runs.html", listed=listed, start=start, total=site.store.count_runs())


@router.get("/compare")
def compare(site: Here, run: Annotated[list[str] | None, Query()] = None) -> Response:
    if not run or len(run) != 2:
        raise InputError("Tick exactly two runs to compare them.")
    pair = [site.stored(name) for name in run]
    table = figures.metrics_table({each.run.id: each.metrics for each in pair})
    return site.page("compare.html", pair=pair, table=table)


@router.get("/runs/{run}")
def overview(site: Here, run: str) -> Response:
    stored = site.stored(run)
    wrong, _ = find_verdicts(site.store, stored.run.id, Filter("fail"), 0, 3)
    return site.page(
        "run.html",
        stored=stored,
        curves=charts.curves(stored.rounds, stored.gate.red_line),
        counts=facets(site.store, stored.run.id)["decision"],
        wrong=stored.rounds[0].evidence if stored.rounds else wrong,
    )


@router.get("/runs/{run}/verdicts")
def verdicts(
    site: Here,
    run: str,
    decision: str = "",
    oracle: str = "",
    model: str = "",
    task: str = "",
    start: Start = 0,
) -> Response:
    stored, wanted = site.stored(run), Filter(decision, oracle, model, task.strip())
    found, total = find_verdicts(site.store, stored.run.id, wanted, start, PAGE)
    return site.page(
        "verdicts.html",
        stored=stored,
        found=found,
        wanted=wanted._asdict(),
        facets=facets(site.store, stored.run.id),
        start=start,
        total=total,
    )


@router.get("/runs/{run}/attacks")
def attacks(
    site: Here,
    run: str,
    tactic: str = "",
    show: Literal["all", "confirmed", "undetected", "false_alarms"] = "confirmed",
    start: Start = 0,
) -> Response:
    stored = site.stored(run)
    return site.page(
        "attacks.html",
        stored=stored,
        wanted={"tactic": tactic, "show": show},
        start=start,
        **stored.journal.attacks(tactic, show, start, PAGE)._asdict(),
    )


@router.get("/runs/{run}/steps")
def steps(site: Here, run: str, start: Start = 0) -> Response:
    stored = site.stored(run)
    page = stored.journal.page(ModelCall, start, PAGE)
    return site.page("steps.html", stored=stored, start=start, **page._asdict())


@router.get("/runs/{run}/patches")
def patches(site: Here, run: str) -> Response:
    return site.page("patches.html", stored=site.stored(run))


@router.get("/runs/{run}/report")
def report(site: Here, run: str) -> Response:
    stored = site.stored(run)
    headers = {"Content-Disposition": f'attachment; filename="report-{stored.run.id}.html"'}
    return Response(as_html(title_of(stored), report_blocks(stored)), 200, headers, "text/html")


@router.get("/verdicts/{verdict}")
def verdict(site: Here, verdict: str) -> Response:
    return _verdict_page(site, verdict, None)


@router.post("/verdicts/{verdict}/replay")
def replay(site: Here, verdict: str) -> Response:
    again = api.replay(verdict, store=site.store.location, sandbox=site.sandbox)
    return _verdict_page(site, verdict, again)


def _verdict_page(site: Site, name: str, replayed: Replay | None) -> Response:
    evidence = site.store.evidence(name)
    stored, found = site.stored(evidence.run_id), evidence.verdict
    attack = stored.attack_behind(found)
    return site.page(
        "verdict.html",
        stored=stored,
        verdict=found,
        attack=attack,
        is_control=any(stored.journal.keyed(Controlled, found.id)),
        examination=evidence.examination,
        blocks=witness_blocks(found, attack)
        + stored.display(found)
        + transcript(stored.journal, found.id),
        replayed=replayed,
    )


@router.get("/catalog")
def catalog(site: Here, start: Start = 0) -> Response:
    entries = [e for e in Catalog(Journal(site.store, "").history(Lesson)).entries() if e.confirmed]
    shown = [(entry, success_rate(entry)) for entry in entries[start : start + PAGE]]
    return site.page("catalog.html", shown=shown, start=start, total=len(entries))


@router.get("/tournament")
def tournament(site: Here) -> Response:
    return site.page("tournament.html", blocks=tournament_blocks(standings(site.store)))


@router.get("/charts/{key}/{theme}.svg")
def chart(site: Here, key: str, theme: Literal["light", "dark"]) -> Response:
    if key not in site.charts:
        raise InputError("There is no such chart: load its page again.")
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(charts.draw(site.charts[key].spec, theme), 200, headers, "image/svg+xml")


@router.get("/base.css")
def style() -> Response:
    return Response((TEMPLATES / "base.css").read_bytes(), media_type="text/css")
