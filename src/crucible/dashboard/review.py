"""The review queue's routes."""

import secrets
import time
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import parse_qsl, quote, unquote

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from crucible import api
from crucible.core.errors import InputError
from crucible.core.events import Budgeted
from crucible.core.records import Verdict
from crucible.dashboard.site import Here, Site
from crucible.io.configs import validate
from crucible.review.debate import Debate
from crucible.review.queue import Queue
from crucible.review.transcript import transcript

router = APIRouter()
HELD_SECONDS = 600
"""For this long, an item that one reviewer has open is offered to the others last."""


async def _fields(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_fields)]


class Ruling(BaseModel):
    ruling: Literal["right", "wrong"]
    note: str = ""
    reviewer: str = ""
    opened: float | None = None


@router.get("/runs/{run}/review")
def review(
    site: Here,
    request: Request,
    run: str,
    verdict: str = "",
    skip: Annotated[list[str] | None, Query()] = None,
) -> Response:
    stored, desk = site.stored(run), request.cookies.get("crucible_desk") or secrets.token_hex(8)
    queue = Queue(site.store, stored.run)
    meter = queue.meter()
    if not verdict and not meter.spent and (offered := _next(site, queue, desk, skip or [])):
        verdict = offered.id
    evidence = site.store.evidence(verdict) if verdict else None
    if evidence and evidence.run_id != stored.run.id:
        raise InputError(f"Verdict {verdict} belongs to another run.")
    site.desks[desk] = verdict, time.time()
    page = site.page(
        "review.html",
        stored=stored,
        meter=meter,
        evidence=evidence,
        display=evidence and stored.display(evidence.verdict),
        said=evidence and transcript(stored.journal, evidence.verdict.id),
        skipped=skip or [],
        can_debate=bool(site.debaters),
        reviewer=unquote(request.cookies.get("crucible_reviewer", "")),
        now=time.time(),
    )
    page.set_cookie("crucible_desk", desk, httponly=True, samesite="lax")
    return page


def _next(site: Site, queue: Queue, desk: str, skipped: list[str]) -> Verdict | None:
    held = [
        verdict
        for other, (verdict, since) in list(site.desks.items())
        if other != desk and time.time() < since + HELD_SECONDS
    ]
    return next(iter(queue.waiting(1, [*skipped, *held]) or queue.waiting(1, skipped)), None)


@router.get("/runs/{run}/meter")
def meter(site: Here, run: str) -> Response:
    return site.page("meter.html", meter=Queue(site.store, site.store.run(run)).meter())


@router.post("/runs/{run}/budget")
def budget(site: Here, run: str, form: Form) -> Response:
    found = site.store.run(run)
    Queue(site.store, found).set_budget(validate(Budgeted, form, "The budget", Path()).minutes)
    return RedirectResponse(f"/runs/{found.id}/review", 303)


@router.post("/verdicts/{verdict}/debate")
def debate(site: Here, verdict: str) -> Response:
    if not site.debaters:
        raise InputError("A debate needs a model: start `crucible view` with --model.")
    evidence, settings = (
        site.store.evidence(verdict),
        api.confining([site.store.file], sandbox=site.sandbox),
    )
    Debate(site.store, evidence, settings).hold(site.debaters)
    return RedirectResponse(f"/runs/{evidence.run_id}/review?verdict={evidence.verdict.id}", 303)


@router.post("/verdicts/{verdict}/ruling")
def rule(
    site: Here, verdict: str, form: Form, skip: Annotated[list[str] | None, Query()] = None
) -> Response:
    evidence, given = site.store.evidence(verdict), validate(Ruling, form, "The ruling", Path())
    seconds = None if given.opened is None else time.time() - given.opened
    queue = Queue(site.store, site.store.run(evidence.run_id))
    queue.rule(evidence.verdict, given.ruling, given.note, given.reviewer, seconds)
    skipped = "&".join(f"skip={quote(each)}" for each in skip or ())
    onward = RedirectResponse(f"/runs/{evidence.run_id}/review?{skipped}".rstrip("?"), 303)
    onward.set_cookie(
        "crucible_reviewer", quote(given.reviewer[:100]), httponly=True, samesite="lax"
    )
    return onward
