"""What every request passes first: checks of where it comes from, and safe headers on its reply."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ANY_HOST = "*"

_SAFE_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),  # replies quote users' documents
]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


def _host_name(host: str) -> str:
    """A Host header's name or address, without its port or an IPv6 address's brackets."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower().removesuffix(".")


class Guards:
    """Keeps other web sites from using the server through their visitors' browsers.

    A site can point its own name at 127.0.0.1, which only the Host header shows, and it can post
    a form here, which the browser marks as cross-site.
    """

    def __init__(self, app: ASGIApp, allowed_hosts: Iterable[str]) -> None:
        self.app = app
        self._allowed_hosts = set(map(_host_name, allowed_hosts))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFE_HEADERS]
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = _host_name(headers.get("host", "localhost"))  # every browser sends one
        if self._allowed_hosts.isdisjoint((host, ANY_HOST)) and not is_loopback(host):
            detail = f"the host {host!r:.100} is not served; name it in --allowed_hosts"
            return JSONResponse({"detail": detail}, 400)
        if scope["method"] != "GET" and headers.get("sec-fetch-site") == "cross-site":
            return JSONResponse({"detail": "requests from other sites' pages are refused"}, 403)
        return None
