"""Posting to a user's endpoint: its limits, and where the key goes."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crucible.io.http import EndpointFailed, post


@pytest.fixture
def server(monkeypatch):
    """A path names the status to answer with. A redirect leads to /200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            server.seen.append((self.command, self.headers["Authorization"], body))
            if self.path == "/silent":
                server.released.wait(10)
                return
            self.send_response(int(self.path[1:]))
            self.send_header("Location", "/200")
            self.end_headers()
            self.wfile.write(b"0123456789")

        do_GET = do_POST

        def log_message(self, *_):
            pass

    monkeypatch.setenv("ENDPOINT_KEY", "made-up")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        server.released = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


def send(server, path, timeout=10, max_bytes=100):
    url = f"http://127.0.0.1:{server.server_port}/{path}"
    return post(url, "{}", api_key_env="ENDPOINT_KEY", timeout=timeout, max_bytes=max_bytes)


def test_a_reply_is_cut_at_the_limit(server):
    assert send(server, 200) == b"0123456789"
    assert send(server, 200, max_bytes=4) == b"0123"


@pytest.mark.parametrize("status", [301, 302, 303])
def test_a_reply_is_fetched_from_elsewhere_without_the_key_or_the_body(server, status):
    assert send(server, status) == b"0123456789"
    assert server.seen == [("POST", "Bearer made-up", b"{}"), ("GET", None, b"")]


@pytest.mark.parametrize("status", [307, 308, 500])
def test_an_error_is_named_and_nothing_is_posted_twice(server, status):
    with pytest.raises(EndpointFailed, match=f"HTTP Error {status}"):
        send(server, status)
    assert len(server.seen) == 1


def test_a_silent_endpoint_is_given_up_on(server):
    with pytest.raises(EndpointFailed, match="timed out"):
        send(server, "silent", timeout=0.05)
