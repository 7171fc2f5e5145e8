"""Who may reach the dashboard. The store holds the sealed spec, and a replay runs code."""

import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

COOKIE = "crucible_token"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


class AccessControl:
    def __init__(self, host: str, token: str | None) -> None:
        self._names = {host.lower(), socket.gethostname().lower()}
        self._token = token

    def _is_ours(self, host: str) -> bool:
        """Against DNS rebinding: anyone's name can be pointed here, but not a bare address."""
        return is_loopback(host) or bool(self._token and (host in self._names or _address(host)))

    def _admits(self, offered: str) -> bool:
        return not self._token or secrets.compare_digest(offered.encode(), self._token.encode())

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._intercept(request) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        name = host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]
        if not self._is_ours(name.strip("[]")):
            return PlainTextResponse("This is not the dashboard's address.", 400)
        if self._token and self._admits(request.query_params.get("token", "")):
            redirect = RedirectResponse("/", 303)  # so that the token leaves the address bar
            redirect.set_cookie(COOKIE, self._token, httponly=True, samesite="lax")
            return redirect
        if not self._admits(request.cookies.get(COOKIE, "")):
            return PlainTextResponse("Open the address with the token that `view` printed.", 401)
        origin = request.headers.get("origin", "").partition("://")[2]
        if request.method not in ("GET", "HEAD") and origin != host:
            return PlainTextResponse("Posts must come from the dashboard's own pages.", 403)
        return None
