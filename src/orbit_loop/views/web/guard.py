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
        response = self._intercept(request) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _intercept(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:  # a site can point its own name at loopback
            return _refuse("This dashboard answers only at its own address.")
        # Browsers name the origin of every request that can change something.
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            return _refuse("This dashboard answers only its own pages.")
        in_address = request.query_params.get("token")
        token = request.cookies.get(self._cookie, "") if in_address is None else in_address
        if not compare_digest(token.encode(), self._token.encode()):
            return _refuse("Open the address that `orbit ui` printed, with its token.")
        return None if in_address is None else self._admit()

    def _admit(self) -> Response:
        """Move the token from the address bar to a cookie."""
        response = RedirectResponse("/", status_code=303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response


def _refuse(why: str) -> Response:
    return PlainTextResponse(why, status_code=403)
