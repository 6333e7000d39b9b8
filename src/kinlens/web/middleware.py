"""Rejects unauthenticated, cross-origin and oversized requests, and adds security headers."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD_PATHS = ("/api/photos", "/api/album/tree", "/api/album/uploads")
MAX_UPLOAD_BYTES = 2 * 10**9  # a 200-megapixel TIFF of 16 bits is 1.2 GB
MAX_BODY_BYTES = 2 * 10**6
# Any port, so that a tunnel works. The host name check blocks DNS rebinding.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
INVALID_TOKEN_MESSAGE = (
    "This address lacks the current token. "
    "Open the whole address that `kinlens serve` printed; it changes at each start."
)
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # a forgotten face must not persist in the browser's cache
}


class SecurityMiddleware:
    """Serves `app` under the path `/{token}/`.

    A cookie would not do: a browser sends it to every port of the host, and so to the servers of
    other accounts.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        app, headers = self.app, Headers(scope=scope)
        if error := self._check_request(scope["path"], headers):
            app = _create_error_response(*error, headers)
        await app({**scope, "root_path": f"/{self._token}"}, receive, send_with_headers)

    def _check_request(self, full_path: str, headers: Headers) -> tuple[int, str] | None:
        if not LOOPBACK_HOST.fullmatch(host := headers.get("host", "")):
            return 403, "kinlens answers only at 127.0.0.1 and localhost."
        token, _, remainder = full_path[1:].partition("/")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return 403, INVALID_TOKEN_MESSAGE
        path = f"/{remainder}"
        origin, site = headers.get("origin"), headers.get("sec-fetch-site", "none")
        is_cross_site = site not in ("same-origin", "none") and path != "/"  # allow inbound links
        if is_cross_site or origin not in (None, f"http://{host}"):
            return 403, "kinlens answers only its own page."
        if "transfer-encoding" in headers:
            return 411, "A request must have a Content-Length header."
        limit = MAX_UPLOAD_BYTES if path in UPLOAD_PATHS else MAX_BODY_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"That is larger than the limit of {limit // 10**6:,} MB."
        return None


def _create_error_response(status: int, message: str, headers: Headers) -> Response:
    if "text/html" in headers.get("accept", ""):
        return PlainTextResponse(message, status)
    return JSONResponse({"error": message}, status)
