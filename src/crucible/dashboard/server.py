"""Put the pages behind the access control, and listen."""

import os
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from crucible.core.errors import CrucibleError, InputError
from crucible.core.examination import SandboxMode
from crucible.dashboard import pages, review
from crucible.dashboard.access import AccessControl, is_loopback
from crucible.dashboard.state import Dashboard
from crucible.domains.registry import domain_for
from crucible.review.debate import Debaters
from crucible.store.store import Store


def create_app(dashboard: Dashboard, access: AccessControl) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.dashboard = dashboard
    app.middleware("http")(access)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.include_router(pages.router)
    app.include_router(review.router)

    def explain(request: Request, error: Exception) -> Response:
        text = str(error) if isinstance(error, CrucibleError) else "There is no such page."
        return dashboard.page("problem.html", status=404, problem=text)

    for cause in (CrucibleError, RequestValidationError, 404):
        app.add_exception_handler(cause, explain)
    return app


def serve(
    store: str,
    host: str,
    port: int,
    sandbox: SandboxMode,
    debaters: Debaters | None,
    announce: Callable[[str], None],
) -> None:
    token = None
    if not is_loopback(host):
        token = os.environ.get("CRUCIBLE_TOKEN") or secrets.token_urlsafe()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}:{port} ({cause}): try another.") from None
    with listener, Store(store) as opened:
        for kind in {run.kind for run in opened.runs(20) if run.command == "run"}:
            domain_for(kind)  # now, so that no page waits for an import
        app = create_app(Dashboard(opened, sandbox, debaters), AccessControl(host, token))
        name = f"[{host}]" if ":" in host else host
        announce(f"http://{name}:{listener.getsockname()[1]}/{f'?token={token}' if token else ''}")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
