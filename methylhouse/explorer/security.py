"""Access control: the token, the Host and Origin checks, and the security headers."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port is accepted, because an SSH tunnel may use another.
_HOST_PATTERN = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_RESPONSE_HEADERS = frozendict(
    {
        "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
        "Cache-Control": "no-store",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
)


class AccessControl:
    """ASGI middleware that admits only requests from the user who started the server.

    Args:
        app: The application to protect.
        cookie_name: The cookie that holds the token. Cookies ignore the port, so each server needs its own name.

    Attributes:
        token: Grants access as the query parameter `token`, and then as the cookie.
        launch_token: Grants access once.
    """

    def __init__(self, app: ASGIApp, cookie_name: str) -> None:
        self._app, self._cookie_name = app, cookie_name
        self.token, self.launch_token = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        refusal = self._find_refusal(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
                if not refusal and "token" in request.query_params:
                    headers.append("Set-Cookie", f"{self._cookie_name}={self.token}; HttpOnly; SameSite=Strict; Path=/")
            await send(message)

        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _find_refusal(self, request: HTTPConnection) -> str | None:
        """Return the reason to refuse `request`, or None to admit it."""
        host = request.headers.get("host", "")
        if not _HOST_PATTERN.fullmatch(host):
            return "The explorer answers only at 127.0.0.1 and localhost. Open the address that it printed."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The explorer does not answer requests from other sites."
        query_token = request.query_params.get("token", "").encode()
        if secrets.compare_digest(query_token, self.launch_token.encode()):
            self.launch_token = self.token
            return None
        if secrets.compare_digest(query_token, self.token.encode()):
            return None
        # A page on another port of this computer is same-site, so the browser sends it the cookie, but no Origin.
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return "The explorer does not follow links from other sites. Paste the address into the address bar."
        if not secrets.compare_digest(request.cookies.get(self._cookie_name, "").encode(), self.token.encode()):
            return "The token is missing or outdated. Open the address that `methylhouse serve` printed, then this one."
        return None
