"""Sanitize text that an agent, a check or a repository wrote."""

from orbit_loop.core.text import plain
from orbit_loop.process.secrets import mask


def sanitize(text: str) -> str:
    """Call this before shortening the text, or half a secret would get past the mask."""
    return mask(plain(text))
