"""The token, and the dashboard behind a real TLS proxy on loopback."""

import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest
from browsing import browser, dashboard, press
from doubts import doubtful, verified
from support import events

from crucible.core.events import Ruled

pytestmark = pytest.mark.slow
TOKEN = "a&b=c #d+e;f"
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{outer} ssl; ssl_certificate site.pem; ssl_certificate_key site.pem;
    location / {{ proxy_pass http://127.0.0.1:{inner}; {header} }}
  }}
}}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_a_set_token_applies_on_loopback_and_its_link_works(monkeypatch):
    monkeypatch.setenv("CRUCIBLE_TOKEN", TOKEN)
    with dashboard(".crucible") as url, httpx.Client(trust_env=False) as client:
        assert client.get(url.partition("?")[0]).status_code == 401
        assert client.get(url, follow_redirects=True).status_code == 200
        elsewhere = url.replace("/?", "//other.test/?")
        assert client.get(elsewhere).headers["location"] == "/other.test/"


@pytest.mark.parametrize("header", ["", "proxy_set_header Host $http_host;"])
def test_signing_in_through_a_proxy_keeps_a_deep_link(monkeypatch, header):
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("install nginx")
    monkeypatch.setenv("CRUCIBLE_TOKEN", TOKEN)
    _, second = verified(doubtful(2)).verdicts()
    inner, outer = free_port(), free_port()
    public = f"https://crucible.localhost:{outer}"
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout site.pem -out site.pem"
    subprocess.run(certify.split(), check=True, capture_output=True)
    Path("nginx.conf").write_text(NGINX.format(inner=inner, outer=outer, header=header))
    with subprocess.Popen([nginx, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            with (
                dashboard(".crucible", "--port", str(inner), "--public-url", public) as url,
                browser(ignore_https_errors=True) as page,
            ):
                assert url.startswith(f"{public}/?token=")
                page.goto(f"{public}/runs/latest/review?verdict={second.id}")
                page.get_by_label("The token").fill(TOKEN)
                page.get_by_role("button").click()
                press(page, "w")
        finally:
            proxy.terminate()
    assert [each.verdict for each in events(Ruled)] == [second.id]
