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
from crucible.dashboard.state import Dashboard, State, query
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
Skipped = Annotated[list[str] | None, Query()]


class RulingForm(BaseModel):
    ruling: Literal["right", "wrong"]
    note: str = ""
    reviewer: str = ""
    opened: float | None = None


@router.get("/runs/{run}/review")
def review(
    state: State, request: Request, run: str, verdict: str = "", skip: Skipped = None
) -> Response:
    stored = state.stored(run)
    browser = request.cookies.get("crucible_browser") or secrets.token_hex(8)
    queue = Queue(state.store, stored.run)
    workload = queue.workload()
    if not verdict and not workload.spent:
        verdict = _next(state, queue, browser, skip or [])
    evidence = state.store.evidence(verdict) if verdict else None
    if evidence and evidence.run_id != stored.run.id:
        raise InputError(f"Verdict {verdict} belongs to another run.")
    state.open_reviews[browser] = verdict, time.time()
    page = state.page(
        "review.html",
        stored=stored,
        workload=workload,
        evidence=evidence,
        display=evidence and stored.display(evidence.verdict),
        said=evidence and transcript(stored.journal, evidence.verdict.id),
        skipped=skip or [],
        can_debate=bool(state.debaters),
        reviewer=unquote(request.cookies.get("crucible_reviewer", "")),
        now=time.time(),
    )
    page.set_cookie("crucible_browser", browser, httponly=True, samesite="lax")
    return page


def _next(state: Dashboard, queue: Queue, browser: str, skipped: list[str]) -> str:
    held = [
        verdict
        for other, (verdict, since) in list(state.open_reviews.items())
        if other != browser and time.time() < since + HELD_SECONDS
    ]
    offered = queue.waiting(1, [*skipped, *held]) or queue.waiting(1, skipped)
    return offered[0].id if offered else ""


@router.get("/runs/{run}/meter")
def workload(state: State, run: str) -> Response:
    return state.page("workload.html", workload=Queue(state.store, state.store.run(run)).workload())


@router.post("/runs/{run}/budget")
def budget(state: State, run: str, form: Form) -> Response:
    found = state.store.run(run)
    Queue(state.store, found).set_budget(validate(Budgeted, form, "The budget", Path()).minutes)
    return RedirectResponse(f"/runs/{found.id}/review", 303)


@router.post("/verdicts/{verdict}/debate")
def debate(state: State, verdict: str) -> Response:
    if not state.debaters:
        raise InputError("A debate needs a model: start `crucible view` with --model.")
    evidence = state.store.evidence(verdict)
    settings = api.confining([state.store.file], sandbox=state.sandbox)
    Debate(state.store, evidence, settings).hold(state.debaters)
    return RedirectResponse(f"/runs/{evidence.run_id}/review?verdict={evidence.verdict.id}", 303)


@router.post("/verdicts/{verdict}/ruling")
def rule(state: State, verdict: str, form: Form, skip: Skipped = None) -> Response:
    evidence = state.store.evidence(verdict)
    given = validate(RulingForm, form, "The ruling", Path())
    seconds = None if given.opened is None else time.time() - given.opened
    queue = Queue(state.store, state.store.run(evidence.run_id))
    queue.rule(evidence.verdict, given.ruling, given.note, given.reviewer, seconds)
    back = RedirectResponse(f"/runs/{evidence.run_id}/review{query(skip=skip)}".rstrip("?"), 303)
    back.set_cookie("crucible_reviewer", quote(given.reviewer[:100]), httponly=True, samesite="lax")
    return back
