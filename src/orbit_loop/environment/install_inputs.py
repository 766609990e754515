"""What of a checkout an install depends on, so that it is used again only where it would come out the same.

The content of each file that the set-up opened or changed counts. That it looked for a file and found none
cannot be seen, so the presence of a name counts wherever the set-up could have been looking for it.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.text import digest
from orbit_loop.environment.digest import content_digest
from orbit_loop.environment.file_copies import walk
from orbit_loop.environment.read_watcher import Reads
from orbit_loop.goal.shell import invocations
from orbit_loop.process import disk

# The names that package managers look for.
_MANIFEST = (
    r"package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-[\w-]+\.yaml|.*\.lockb?|bunfig\.toml"
    r"|\.(npmrc|yarnrc|yarnrc\.yml|nvmrc|\w+-version|tool-versions)|\.?mise\.toml|composer\.json|Gemfile"
    r"|(pyproject|uv|poetry|pdm|hatch)\.toml|setup\.cfg|Pipfile|.*(requirements|constraints).*\.txt"
)
_INSTALL_CODE = r"setup\.py|hatch_build\.py|pdm_build\.py|\.pnpmfile\.\w+|binding\.gyp|schema\.prisma"
_LOOKED_FOR = re.compile(f"{_MANIFEST}|{_INSTALL_CODE}")
# A package manager reads these without running or building the project.
_METADATA = re.compile(
    rf"(.*/)?({_MANIFEST}|\.gitignore|(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS)[^/]*|\.yarn/.*|.*\.patch)"
    r"|\.git/.*"
)
_ONLY_INSTALLS = re.compile(
    r"((p?npm|bun) (ci|install|i)|(uv|pdm|pipenv) sync|(yarn|poetry|pdm|bundle|composer) install"
    r"|(python3? -m |uv )?pip3? install|echo|cd|true)( .*)?|yarn( -.*)?"
)
_EXPANDS = re.compile(r"[`*?\[]|\$\(")
_INSTALL_SCRIPTS = "preinstall install postinstall prepublish preprepare prepare postprepare".split()
_SETTINGS = re.compile(r"\..*|.*config.*|.*\.(json|toml|ya?ml|ini|cfg)")
_TESTS = re.compile(r"_*(tests?|specs?)_*")
_WORD = re.compile(r"[\w.@+-]+")
_MAX_TEXT_BYTES = 256 << 10  # a set-up that reads more than this builds the project, and every name counts


class Listing(NamedTuple):
    """The relative paths in a checkout."""

    folders: set[str]
    files: set[str]
    links: dict[str, str]  # with their targets

    @classmethod
    def of(cls, root: Path) -> "Listing":
        listing = cls({""}, set(), {})
        for name, item in walk(root):
            if item.is_symlink():
                listing.links[name] = os.readlink(item.path)
            elif item.is_dir():
                listing.folders.add(name)
            else:
                listing.files.add(name)
        return listing

    def names(self) -> set[str]:
        return {*self.folders, *self.files, *self.links}


class Lookups(NamedTuple):
    """Where a set-up may have looked for names."""

    listed: Collection[str]  # the folders that it listed
    visited: Collection[str]  # the folders in which it opened a file
    words: Collection[str]  # of its commands and scripts
    only_installs: bool  # it ran a package manager, and no code of the project's
    builds: bool

    def digest(self, listing: Listing) -> str:
        """Links count too, since following one is not seen."""
        lookups = self._replace(listed=set(self.listed), visited=set(self.visited), words=set(self.words))
        names = [name for name in listing.names() if lookups._counts(name, listing)]
        return digest(sorted(names), sorted(listing.links.items()))

    def _counts(self, path: str, listing: Listing) -> bool:
        if path.startswith(".git/"):
            return False
        folder, name = os.path.split(path)
        if self.builds or _LOOKED_FOR.fullmatch(name):
            return True
        if name in self.words or os.path.splitext(name)[0] in self.words:
            return True
        is_code_folder = path in listing.folders and not _TESTS.fullmatch(name)
        if self.only_installs:
            # Package managers list folders to find manifests, and an editable install to find packages.
            is_package = is_code_folder and f"{path}/__init__.py" in listing.files
            return is_package and folder in self.listed and folder in self.visited
        if folder in self.listed:
            return True
        return folder in self.visited and (is_code_folder or bool(_SETTINGS.fullmatch(name)))


class Inputs(NamedTuple):
    contents: Mapping[str, str]  # the digest of each file, by relative path
    lookups: Lookups
    names: str  # the digest of the names that count

    def are_in(self, root: Path, listing: Listing) -> bool:
        same_contents = all(content_digest(root / name) == content for name, content in self.contents.items())
        return same_contents and self.lookups.digest(listing) == self.names


def lookups_of(root: Path, reads: Reads, chosen: str) -> Lookups:
    """`chosen` is --setup. Without it, the commands are those of package managers."""
    sources = [root / name for name in reads.opened if not _METADATA.fullmatch(name)]
    packages = [root / name for name in reads.opened if os.path.basename(name) == "package.json"]
    scripts = [script for package in packages for script in _entries(package, "scripts")]
    commands = [chosen, *(text for name, text in scripts if name in _INSTALL_SCRIPTS)]
    only_installs = not sources and all(map(_only_installs, commands))
    builds = sum(path.lstat().st_size for path in sources if path.exists()) > _MAX_TEXT_BYTES

    words = _words(text for package in packages for _, text in _entries(package, "bin"))
    if not only_installs and not builds:
        words |= _words([*commands, *(os.fsdecode(disk.read_regular(path)) for path in sources)])
        words = _with_scripts_that_are_named(words, scripts)
    visited = {"", *map(os.path.dirname, reads.opened)}
    return Lookups(sorted(reads.listed), sorted(visited), sorted(words), only_installs, builds)


def _only_installs(command: str) -> bool:
    if _EXPANDS.search(command):
        return False
    return all(_ONLY_INSTALLS.fullmatch(" ".join(words)) for words in invocations(command))


def _entries(package: Path, key: str) -> list[tuple[str, str]]:
    """Return a table of package.json, such as its scripts."""
    with suppress(ValueError, AttributeError, RecursionError):
        table = json.loads(disk.read_regular(package)).get(key, {})
        if isinstance(table, str):
            return [("", table)]
        return [(name, str(text)) for name, text in table.items()]
    return []


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


def _with_scripts_that_are_named(words: set[str], scripts: Iterable[tuple[str, str]]) -> set[str]:
    """Add the words of each script that `npm run` may reach. `prebuild` and `build:js` go with `build`."""
    texts: dict[str, list[str]] = {}
    for name, text in scripts:
        family = name.partition(":")[0]
        for key in {family, family.removeprefix("pre").removeprefix("post")}:
            texts.setdefault(key, []).append(text)
    found = set(words)
    waiting = list(words)
    while waiting:
        new = _words(texts.pop(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found
