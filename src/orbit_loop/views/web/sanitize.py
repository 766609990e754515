"""Text that an agent, a check or a repository wrote."""

from orbit_loop.core.text import plain
from orbit_loop.process.secrets import mask


def harmless(text: str) -> str:
    """Use it before any cut, or half a secret would get past the mask."""
    return mask(plain(text))
