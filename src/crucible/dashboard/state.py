"""What every page needs: the store, the templates and the charts."""

import json
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from crucible.core.blocks import Chart
from crucible.core.examination import SandboxMode
from crucible.core.hashing import digest
from crucible.metrics import figures
from crucible.metrics.tree import tree_of
from crucible.reporting import findings
from crucible.reporting.formats import templates
from crucible.reporting.stored_run import StoredRun
from crucible.review.debate import Debaters
from crucible.store.store import Store

CHARTS_KEPT = 1000
PAGE = 50


class Dashboard:
    def __init__(self, store: Store, sandbox: SandboxMode, debaters: Debaters | None) -> None:
        self.store = store
        self.sandbox = sandbox
        self.debaters = debaters
        self.open_reviews: dict[str, tuple[str, float]] = {}
        """By browser: the verdict that it has open for review, and since when."""
        self.charts: dict[str, Chart] = {}
        """Those of recent pages. They are drawn on request, so that no page waits for one."""
        self._templates = templates(Path(__file__).with_name("templates"))
        self._templates.globals.update(
            figures=figures,
            findings=findings,
            chart_url=self._chart_url,
            query=query,
            page_size=PAGE,
            tree_of=tree_of,
        )
        for name in self._templates.list_templates(["html"]):
            self._templates.get_template(name)

    def _chart_url(self, chart: Chart, theme: str) -> str:
        key = digest(json.dumps(chart.spec))[:16]
        self.charts[key] = chart
        for old in list(self.charts)[:-CHARTS_KEPT]:
            self.charts.pop(old, None)
        return f"/charts/{key}/{theme}.svg"

    def stored(self, run: str) -> StoredRun:
        return StoredRun(self.store, self.store.run(run))

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        return HTMLResponse(self._templates.get_template(template).render(**values), status)


def query(**fields: object) -> str:
    return "?" + urlencode({name: value for name, value in fields.items() if value}, doseq=True)


def _dashboard(request: Request) -> Any:
    return request.app.state.dashboard


State = Annotated[Dashboard, Depends(_dashboard)]
