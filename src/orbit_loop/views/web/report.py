"""A loop's page as one file, with no script, no controls and nothing to fetch."""

import time
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from orbit_loop.views.web.diffs import Diff, read_diff
from orbit_loop.views.web.loop_reader import LoopReader
from orbit_loop.views.web.pages import render_loop
from orbit_loop.workspace.loops import Loop

ITERATIONS_LISTED = 1000
ITERATIONS_IN_FULL = 20  # each costs a git process and up to a page of diff
_DIFF_BYTES = 100_000


def report(loop: Loop) -> str:
    view = LoopReader().view(loop)
    state = view.state

    def first_page_of_diff(old: str, new: str) -> Diff | None:
        whole = read_diff(loop.repository, old, new, _DIFF_BYTES)
        if not whole:
            return None
        return whole._replace(pages=whole.pages[:1], is_cut=whole.is_cut or len(whole.pages) > 1)

    latest = list(view.iterations.values())[-ITERATIONS_IN_FULL:]
    styles = (files("orbit_loop.views.web") / "static" / "style.css").read_text(encoding="utf-8")
    return render_loop(
        view,
        page=1,
        page_size=ITERATIONS_LISTED + 1,  # and the baseline
        live=False,
        diffs={
            iteration.number: first_page_of_diff(iteration.parent, iteration.commit) for iteration in latest
        },
        whole_diff=first_page_of_diff(state.base, state.tip),
        styles=Markup(styles),
        styles_hash=Markup(b64encode(sha256(styles.encode()).digest()).decode()),
        written_at=time.time(),
    )
