"""Serve the dashboard on loopback."""

import os
import secrets
import socket
from collections.abc import Callable

import uvicorn

from orbit_loop.core.errors import Refusal
from orbit_loop.views.web.dashboard import Dashboard
from orbit_loop.views.web.guard import LOOPBACK, AccessGuard
from orbit_loop.workspace.repository import Repository


def serve(repository: Repository, port: int, announce: Callable[[str], None]) -> None:
    """Serve until a signal arrives. `announce` gets the address once connections are accepted."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise Refusal(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}.",
            "Leave --port out for a free one.",
        ) from error
    with listener:
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(32)
        application = Dashboard(repository).application(AccessGuard(port, token))
        # No access log, which would hold the token. No WebSockets, which the guard does not see.
        config = uvicorn.Config(
            application, log_level="warning", access_log=False, ws="none", lifespan="off", proxy_headers=False
        )
        announce(f"http://{LOOPBACK}:{port}/?token={token}")
        uvicorn.Server(config).run([listener])
