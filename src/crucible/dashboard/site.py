"""What every page needs: the store, the templates and the charts."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from crucible.core.blocks import Chart
from crucible.core.config import ModelSpec
from crucible.core.examination import SandboxMode
from crucible.core.hashing import digest
from crucible.metrics import figures
from crucible.metrics.tree import tree_of
from crucible.reporting import findings
from crucible.reporting.formats import templates
from crucible.reporting.stored_run import MEANINGS, StoredRun
from crucible.review.debate import Side
from crucible.store.store import Store

CHARTS_KEPT, PAGE = 1000, 50


class Site:
    def __init__(
        self, store: Store, sandbox: SandboxMode, debaters: Mapping[Side, ModelSpec] | None = None
    ) -> None:
        self.store, self.sandbox, self.debaters = store, sandbox, debaters
        self.desks: dict[str, tuple[str, float]] = {}
        """By browser: the verdict that it has open for review, and since when."""
        self.charts: dict[str, Chart] = {}
        """Those of recent pages. They are drawn on request, so that no page waits for one."""
        self._templates = templates(Path(__file__).with_name("templates"))
        self._templates.globals.update(
            figures=figures,
            findings=findings,
            meanings=MEANINGS,
            chart_url=self._chart_url,
            query=lambda **fields: (
                "?" + urlencode({k: v for k, v in fields.items() if v}, doseq=True)
            ),
            page_size=PAGE,
            tree_of=tree_of,
        )
        for name in self._templates.list_templates(["html"]):
            self._templates.get_template(name)

    def _chart_url(self, chart: Chart, theme: str) -> str:
        self.charts[key := digest(json.dumps(chart.spec))[:16]] = chart
        for old in list(self.charts)[:-CHARTS_KEPT]:
            self.charts.pop(old, None)
        return f"/charts/{key}/{theme}.svg"

    def stored(self, run: str) -> StoredRun:
        return StoredRun(self.store, self.store.run(run))

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        return HTMLResponse(self._templates.get_template(template).render(**values), status)


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]
