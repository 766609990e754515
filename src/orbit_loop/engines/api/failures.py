"""What an error of the Messages API means for the iteration and for the bill."""

import re
import time

import anthropic

from orbit_loop.core.values import Fault
from orbit_loop.engines.api.records import Ended
from orbit_loop.engines.base import http_fault

_CONTEXT_FULL = re.compile("prompt is too long|context (window|limit|length)")
_STALE_THINKING = re.compile("`(redacted_)?thinking`")


def was_free(error: anthropic.APIError) -> bool:
    if isinstance(error, anthropic.APIStatusError):
        return error.status_code != 200  # an error inside a stream has the status 200
    return type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")


def ending_for(error: anthropic.APIError) -> Ended:
    if not isinstance(error, anthropic.APIStatusError):
        message = error.message
        if error.__cause__:
            message += f" {error.__cause__}"
        return Ended("failed", fault=Fault("service", message))
    status = error.status_code
    message = error.message
    if status == 413 or (status == 400 and _CONTEXT_FULL.search(message)):
        return Ended("context_full")
    if status == 400 and _STALE_THINKING.search(message):
        # Thinking is signed for one account and one set of tools. Only a fresh context gets past a change.
        return Ended("completed", f"The API no longer takes this session: {error.api_message or message}")
    if error.error_code == "enforced_spend_limit_reached":  # a 429 that lasts for the rest of the month
        return Ended("failed", fault=Fault("permanent", message))
    wait = error.response.headers.get("retry-after", "")
    retry_at = 0.0
    if wait.isdecimal():
        retry_at = time.time() + int(wait)
    return Ended("failed", fault=http_fault(status, message, retry_at=retry_at))
