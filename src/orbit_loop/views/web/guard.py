"""Who may use the dashboard: the holder of its token, from its own pages."""

from hmac import compare_digest

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

LOOPBACK = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under `no-referrer`, a form's Origin is "null"
    "X-Content-Type-Options": "nosniff",
}


class AccessGuard:
    def __init__(self, port: int, token: str) -> None:
        self._token = token
        self._hosts = {f"{LOOPBACK}:{port}", f"localhost:{port}"}
        self._cookie = f"orbit-{port}"  # a browser shares cookies between ports

    async def __call__(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._intercept(request)
        if response is None:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _intercept(self, request: Request) -> Response | None:
        """Return a refusal or a redirect, or None to let the request through."""
        host = request.headers.get("host")
        if host not in self._hosts:  # a website can point its own name at loopback
            return _refuse("This dashboard answers only at its own address.")
        # Browsers name the origin of every request that can change something.
        origin = request.headers.get("origin")
        is_plain_read = not origin and request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not is_plain_read:
            return _refuse("This dashboard answers only its own pages.")
        token_in_url = request.query_params.get("token")
        token = token_in_url
        if token is None:
            token = request.cookies.get(self._cookie, "")
        if not compare_digest(token.encode(), self._token.encode()):
            return _refuse("Open the address that `orbit ui` printed, with its token.")
        if token_in_url is not None:
            return self._admit()
        return None

    def _admit(self) -> Response:
        """Move the token from the address bar to a cookie."""
        response = RedirectResponse("/", status_code=303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response


def _refuse(why: str) -> Response:
    return PlainTextResponse(why, status_code=403)
