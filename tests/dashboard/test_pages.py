import html
import re

import pytest
from fastapi.testclient import TestClient
from stored_runs import headline_figures, words

from crucible.dashboard.access import AccessControl
from crucible.dashboard.server import create_app
from crucible.dashboard.state import Dashboard
from crucible.store.store import Store


def client(store, host="127.0.0.1", token=None, at="http://127.0.0.1:8765"):
    app = create_app(Dashboard(Store(store), "auto", None), AccessControl(host, token))
    return TestClient(app, base_url=at)


def test_the_overview_has_the_runs_figures(stored):
    text = words(client(stored.store).get(f"/runs/{stored.fraud.run}").text)
    assert [figure for figure in headline_figures(stored.fraud) if figure not in text] == []


@pytest.mark.slow
def test_users_text_stays_text_on_every_page(stored):
    site = client(stored.store)
    waiting = ["/", f"/compare?run={stored.code.run}&run=latest"]
    seen = set()
    showing = set()
    while waiting:
        path = waiting.pop()
        sampled = "/verdicts/" not in path or path.endswith(("0", "1"))
        if path.endswith("form=pdf") or path in seen or not sampled:
            continue
        seen.add(path)
        page = site.get(path)
        assert page.status_code == 200, path
        assert "<img src=x" not in page.text, path
        if "<img src=x" in words(page.text):
            showing.add(path.split("?")[0].split("/")[-1])
        waiting += map(html.unescape, re.findall(r'(?:href|src)="(/[^"]*)"', page.text))
    assert "" in showing
    assert showing >= {"compare", "verdicts", "steps", "patches", "attacks", "catalog", "report"}


def test_filters_and_paging(stored):
    store, code, fraud = stored
    site = client(store)
    assert "Nothing matches" in site.get(f"/runs/{code.run}/verdicts?model=nobody").text
    shown = words(site.get(f"/runs/{code.run}/verdicts?decision=fail&task=total/3").text)
    assert "total/3" in shown
    assert "total/0" not in shown
    pages = [site.get(f"/runs/{fraud.run}/verdicts?start={start}").text for start in (0, 50)]
    first, second = (set(re.findall(r"/verdicts/(\w+)", page)) for page in pages)
    assert (len(first), len(second), first & second) == (50, 50, set())
    assert site.get("/runs/nothing").status_code == site.get("/?start=x").status_code == 404


def test_foreign_hosts_and_cross_site_posts_are_refused(stored):
    site = client(stored.store)
    replay = f"/verdicts/{stored.code.rounds[0].evidence[0].id}/replay"
    assert site.get("/", headers={"Host": "localhost:8765"}).status_code == 200
    assert site.get("/", headers={"Host": "evil.example"}).status_code == 400
    assert site.post(replay, headers={"Origin": "http://127.0.0.1:8765"}).status_code == 200
    for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:9"}):
        assert site.post(replay, headers=origin).status_code == 403


def test_any_other_address_needs_the_token(stored):
    site = client(stored.store, "0.0.0.0", "secret", "http://192.0.2.1")
    assert site.get("/").status_code == site.get("/?token=wrong").status_code == 401
    assert site.get("/?token=secret").status_code == site.get("/catalog").status_code == 200
    assert site.get("/", headers={"Host": "evil.example"}).status_code == 400
