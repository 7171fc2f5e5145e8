import csv
import html
import json
import re
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from markdown_it import MarkdownIt
from support import crucible

from crucible.dashboard.guard import Guard
from crucible.dashboard.server import create_app
from crucible.dashboard.site import Site
from crucible.store.store import Store


def client(store, host="127.0.0.1", token=None, at="http://127.0.0.1:8765"):
    return TestClient(create_app(Site(Store(store), "auto"), Guard(host, token)), base_url=at)


def words(markup):
    markup = re.sub(r"<style>.*?</style>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def reports(store, run):
    """Each format's text, as a reader sees it."""
    pytest.importorskip("typst")
    for name in ("r.html", "r.md", "r.pdf"):
        assert crucible("report", run, "--store", store, "--out", name).returncode == 0
    rendered = MarkdownIt("commonmark").enable("table").render(Path("r.md").read_text())
    pages = pytest.importorskip("pypdf").PdfReader("r.pdf").pages
    pdf = " ".join(" ".join(page.extract_text() for page in pages).split())
    return [words(Path("r.html").read_text()), words(rendered), pdf]


def test_the_same_figures_stand_everywhere(stored):
    store, _, result = stored
    data = json.loads(crucible("runs", result.run, "--store", store, "--json").stdout)
    terminal = crucible("runs", result.run, "--store", store).stdout
    texts = [
        terminal,
        words(client(store).get(f"/runs/{result.run}").text),
        *reports(store, result.run),
    ]
    for played in data["rounds"]:
        for name in ("robust_recall", "clean_recall", "recall_white_box", "false_alarm_rate"):
            r = played["metrics"][name]
            figure = (
                f"{r['value']:.1%} [{100 * r['low']:.1f}, {100 * r['high']:.1f}] {r['k']}/{r['n']}"
            )
            assert [figure in text for text in texts] == [True] * 5, figure
    assert data["decision"] == "halted"
    assert all(
        "HALTED" in text[:150] and "[For the owner to complete]" in text for text in texts[2:]
    )


def test_users_text_stays_text_on_every_page(stored, hostile):
    site, seen, waiting = (
        client(stored[0]),
        set(),
        ["/", f"/compare?run={stored[1].run}&run=latest"],
    )
    showing = set()
    while waiting:
        path = waiting.pop()
        if path in seen or ("/verdicts/" in path and not path.endswith(("0", "1"))):  # a sample
            continue
        seen.add(path)
        page = site.get(path)
        assert page.status_code == 200, path
        assert "<img src=x" not in page.text, path
        if "<img src=x" in words(page.text):
            showing.add(path.split("?")[0].split("/")[-1])
        waiting += map(html.unescape, re.findall(r'(?:href|src)="(/[^"]*)"', page.text))
    assert showing >= {
        "",
        "compare",
        "verdicts",
        "steps",
        "patches",
        "attacks",
        "catalog",
        "report",
    }


def test_users_text_stays_text_in_reports_and_boards(stored, hostile):
    store, code, _ = stored
    for text in reports(store, code.run):
        assert f"Owner {hostile}" in text
        assert text.count(hostile) >= 4
    for name in ("b.csv", "b.md"):
        crucible("export", "leaderboard", code.run, "--store", store, "--out", name)
    assert next(csv.DictReader(Path("b.csv").read_text().splitlines()))["name"] == f"'{hostile}"
    assert hostile in words(MarkdownIt().enable("table").render(Path("b.md").read_text()))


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
    site, replay = client(stored[0]), f"/verdicts/{stored[1].rounds[0].evidence[0].id}/replay"
    assert site.get("/", headers={"Host": "localhost:8765"}).status_code == 200
    assert site.get("/", headers={"Host": "evil.example"}).status_code == 400
    assert site.post(replay, headers={"Origin": "http://127.0.0.1:8765"}).status_code == 200
    for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:9"}):
        assert site.post(replay, headers=origin).status_code == 403


def test_any_other_address_needs_the_token(stored):
    site = client(stored[0], "0.0.0.0", "secret", "http://192.0.2.1")
    assert site.get("/").status_code == site.get("/?token=wrong").status_code == 401
    assert site.get("/?token=secret").status_code == site.get("/catalog").status_code == 200
    assert site.get("/", headers={"Host": "evil.example"}).status_code == 400
