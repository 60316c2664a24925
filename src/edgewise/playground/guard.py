"""Keeping other web sites out. Any page that the user has open can send requests to a loopback address."""

import base64
import hashlib
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a forwarded one differs from the server's own.
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
# Plotly adds its rules to an empty style element.
_EMPTY = base64.b64encode(hashlib.sha256().digest()).decode()
HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{_EMPTY}'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Refuses what does not come from the playground's own page, and adds `HEADERS` to every answer."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = JSONResponse({"detail": "The playground answers only its own page, on localhost."}, 403)
        await (self.app if _is_own(scope) else refusal)(scope, receive, marked)


def _is_own(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOCAL.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    # A foreign image or link names no origin. A link to the page itself is harmless.
    return headers.get("sec-fetch-site", "none") in ("none", "same-origin") or scope["path"] == "/"
