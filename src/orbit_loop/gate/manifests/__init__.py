"""Put the test settings of a shared file, such as pom.xml, back as they were. The rest of the file stays."""

import configparser
import os
import re
from collections.abc import Collection
from xml.etree.ElementTree import ParseError

from yaml import YAMLError

from orbit_loop.gate.manifests import cmake, go_work, keyed, maven, setup_cfg
from orbit_loop.gate.manifests.scope import Scope

_RESTORERS = {
    "setup.cfg": setup_cfg.restore,
    "pom.xml": maven.restore,
    "go.work": go_work.restore,
    "CMakeLists.txt": cmake.restore,
    **dict.fromkeys(keyed.NAMES, keyed.restore),
}
NAMES = tuple(_RESTORERS)

_TSCONFIG = re.compile(r"tsconfig\..+\.json")
_UNPARSABLE = (
    ValueError,
    TypeError,
    AttributeError,
    RecursionError,
    configparser.Error,
    ParseError,
    YAMLError,
)


def is_manifest(path: str) -> bool:
    return _kind(path) in _RESTORERS


def restore_manifest(
    path: str,
    old: str,
    new: str,
    *,
    scripts: Collection[str] = (),
    linters: Collection[str] = (),
    absent: Collection[str] = (),
) -> str:
    """Return `new` with the test settings of `old`, or `new` itself if it changes none. See `Scope`."""
    scope = Scope(_kind(path), os.path.dirname(path), scripts, linters, absent)
    try:
        restored = _RESTORERS[scope.kind](old.removeprefix("\ufeff"), new.removeprefix("\ufeff"), scope)
    except _UNPARSABLE:
        return old  # a file that cannot be parsed might hide a changed setting
    if restored is None:
        return new
    return restored


def _kind(path: str) -> str:
    """Return the usual name for a file of this kind."""
    name = os.path.basename(path)
    if name.endswith(".cmake"):
        return "CMakeLists.txt"
    if _TSCONFIG.fullmatch(name):
        return "tsconfig.json"
    return name
