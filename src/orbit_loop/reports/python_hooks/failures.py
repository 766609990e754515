"""Say what went wrong first, and then where."""

from __future__ import annotations

import os
import traceback

_RUNNER_FILES = ("/unittest/", "/_pytest/", "/pluggy/", "/importlib/", "<frozen ", os.path.dirname(__file__))


def describe(error: BaseException) -> tuple[str, str]:
    """Return the exception's text, and the lines of the project that led to it."""
    lines = traceback.format_exception_only(type(error), error)
    if isinstance(error, SyntaxError):
        lines.insert(0, lines.pop())  # Python names the error last
    frames = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if not any(part in file for part in _RUNNER_FILES):
            frames.append(f"{file}:{line}: in {frame.f_code.co_name}")
    return "".join(lines), "\n".join(frames)


def drop_own_frame(error: BaseException) -> None:
    """Call this before a bare `raise`, so that the traceback which the user sees does not show the hook."""
    if error.__traceback__:
        error.__traceback__ = error.__traceback__.tb_next
