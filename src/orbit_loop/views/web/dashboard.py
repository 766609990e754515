"""The dashboard's routes. They are `async` to stay on one thread, which the open journals need."""

from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from orbit_loop.core.errors import Refusal
from orbit_loop.views.web.actions import ACTIONS
from orbit_loop.views.web.diffs import Diff, read_diff
from orbit_loop.views.web.guard import AccessGuard
from orbit_loop.views.web.loop_reader import LoopReader
from orbit_loop.views.web.pages import page_of, render, render_loop
from orbit_loop.views.web.sanitize import sanitize
from orbit_loop.workspace.loops import Loop, all_loops
from orbit_loop.workspace.repository import Repository

ITERATIONS_PER_PAGE = 50
_DIFF_BYTES = 10_000_000


class Dashboard:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._reader = LoopReader()

    def application(self, guard: AccessGuard) -> Starlette:
        return Starlette(
            routes=[
                Route("/", self._all_loops),
                Route("/loops/{name}", self._one_loop),
                Route("/loops/{name}/diff", self._whole_diff),
                Route("/loops/{name}/iterations/{number:int}", self._iteration),
                Route("/loops/{name}/{action}", self._act, methods=["POST"]),
                Mount("/static", StaticFiles(packages=[("orbit_loop.views.web", "static")])),
            ],
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
            exception_handlers={Refusal: _explain},
        )

    async def _all_loops(self, _: Request) -> Response:
        views = self._reader.views(all_loops(self._repository))
        return HTMLResponse(render("index.html", project=self._repository.root.name, views=views))

    async def _one_loop(self, request: Request) -> Response:
        view = self._reader.view(self._loop(request))
        return HTMLResponse(render_loop(view, page=_page_number(request), page_size=ITERATIONS_PER_PAGE))

    async def _whole_diff(self, request: Request) -> Response:
        view = self._reader.view(self._loop(request))
        diff = self._diff(view.state.base, view.state.tip)
        return _detail(request, diff, view=view, iteration=None)

    async def _iteration(self, request: Request) -> Response:
        view = self._reader.view(self._loop(request))
        iteration = view.iterations.get(request.path_params["number"])
        if not iteration:
            raise HTTPException(404, "There is no such iteration.")
        diff = self._diff(iteration.parent, iteration.commit)
        return _detail(request, diff, view=view, iteration=iteration)

    async def _act(self, request: Request) -> Response:
        action = ACTIONS.get(request.path_params["action"])
        if not action:
            raise HTTPException(404, "There is no such action.")
        body = await request.body()
        form = dict(parse_qsl(body.decode(errors="replace")))
        return PlainTextResponse(action(self._loop(request), form))

    def _loop(self, request: Request) -> Loop:
        """Look the loop up in the list, so that a name in a URL never becomes a path."""
        for loop in all_loops(self._repository):
            if loop.name == request.path_params["name"]:
                return loop
        raise HTTPException(404, "There is no such loop.")

    def _diff(self, old: str, new: str) -> Diff | None:
        return read_diff(self._repository, old, new, _DIFF_BYTES)


def _detail(request: Request, diff: Diff | None, **context: object) -> Response:
    pages = diff.pages if diff else []
    page = page_of(pages, _page_number(request), size=1)
    return HTMLResponse(render("detail.html", diff=diff, page=page.number, **context))


def _page_number(request: Request) -> int:
    try:
        return int(request.query_params.get("page", "1"))
    except ValueError:
        return 1


async def _explain(_: Request, refusal: Exception) -> Response:
    return PlainTextResponse(sanitize(str(refusal)), status_code=409)
