"""Package caches that Orbit owns. The user's hold code that they run unconfined, so those are read-only.

Each tool is pointed at a folder here. What the user has that is slow or impossible to download again, such as
browsers, models and private packages, is mirrored into it.
"""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.process import disk
from orbit_loop.process.mirror import mirror
from orbit_loop.workspace.repository import Repository

_MAX_ENTRIES = 200  # mirrored from one tool's cache, where Orbit does not know the layout
_MAVEN = "maven.repo.local"


class Cache(NamedTuple):
    variable: str
    default: str = ""  # the user's cache, relative to their home
    mirrored: tuple[str, ...] = ()  # the paths in it that are mirrored
    manifest: str = ""  # if set, they are mirrored whole, and only for a repository that has such a file


_CACHES = (
    Cache(
        "CARGO_HOME",
        ".cargo",
        ("config.toml", "config", "registry/cache", "registry/index", "git/db"),
        "Cargo.toml",
    ),
    Cache("GOMODCACHE", "go/pkg/mod", ("cache/download",), "go.mod"),
    Cache(_MAVEN, ".m2/repository", (".",), "pom.xml"),
    Cache("MAVEN_USER_HOME", ".m2", ("wrapper",)),
    Cache("GRADLE_USER_HOME", ".gradle", ("gradle.properties", "init.d", "jdks", "wrapper")),
    Cache("YARN_GLOBAL_FOLDER", ".yarn/berry", ("cache",), "yarn.lock"),
    Cache("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", (".",)),
    Cache("NUGET_PACKAGES"),
    Cache("npm_config_cache"),
    Cache("pnpm_config_store_dir"),
    Cache("BUN_INSTALL_CACHE_DIR"),
    Cache("BUNDLE_USER_CACHE"),
    Cache("COMPOSER_CACHE_DIR"),
    Cache("GOCACHE"),
    Cache("GOPATH"),
    Cache("PIP_CACHE_DIR"),
    Cache("UV_CACHE_DIR"),
    Cache("POETRY_CACHE_DIR"),
    Cache("PDM_CACHE_DIR"),
    Cache("PIPENV_CACHE_DIR"),
    Cache("CCACHE_DIR"),
    Cache("DENO_DIR"),
    Cache("HATCH_DATA_DIR"),
    Cache("UV_TOOL_DIR"),
    Cache("UV_TOOL_BIN_DIR"),
    Cache("CHROME_CONFIG_HOME"),
)
# These follow XDG_CACHE_HOME, unless the user has set them.
_IF_SET = (
    "HF_HOME HF_HUB_CACHE TORCH_HOME PLAYWRIGHT_BROWSERS_PATH PUPPETEER_CACHE_DIR CYPRESS_CACHE_FOLDER"
    " COREPACK_HOME PRE_COMMIT_HOME YARN_CACHE_FOLDER SCCACHE_DIR RUFF_CACHE_DIR MYPY_CACHE_DIR"
).split()
# Folders of XDG_CACHE_HOME that a tool fills again by itself, and that must be writable at every depth.
REFILLED = (
    "pip uv pypoetry pdm pipenv go-build golangci-lint staticcheck gopls yarn pnpm deno ccache sccache zig"
    " bazel composer pants opencode claude-cli-nodejs thumbnails mozilla google-chrome chromium"
).split()
# Folders of XDG_CACHE_HOME that hold downloads. The rest of it does not outlive a run of the gate.
_DOWNLOADS = (
    "ms-playwright puppeteer Cypress huggingface torch node node-gyp pnpm yarn pre-commit prisma".split()
)


def with_fresh_cache(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Code under test writes to XDG_CACHE_HOME too, and a later commit must not pass on what it left."""
    disk.remove(folder)
    folder.mkdir()
    for name in _DOWNLOADS:
        (folder / name).symlink_to(_own_folder(Path(environment["XDG_CACHE_HOME"]), name))
    _mirror_xdg(folder, os.environ)
    return {**environment, "XDG_CACHE_HOME": str(folder)}


def prepare_caches(
    folder: Path, repository: Repository, environment: Mapping[str, str], *, mirrors: bool
) -> dict[str, str]:
    """Return the environment, with every cache variable pointing into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    manifests = _manifests(repository) if mirrors else set()
    caches = list(_CACHES)
    for variable in _IF_SET:
        if os.path.isabs(environment.get(variable, "")):
            caches.append(Cache(variable, mirrored=(".",)))
    places = {cache.variable: str(_own_folder(folder, cache.variable.lower())) for cache in caches}
    places["XDG_CACHE_HOME"] = str(_own_folder(folder, "xdg"))

    if mirrors:
        links = _mirror_xdg(Path(places["XDG_CACHE_HOME"]), environment)
        for cache in caches:
            if not cache.manifest or cache.manifest in manifests:
                links += _mirror_cache(cache, Path(places[cache.variable]), environment)
        _drop_stale_links(folder, links)

    places["MAVEN_OPTS"] = f"{environment.get('MAVEN_OPTS', '')} -D{_MAVEN}={places.pop(_MAVEN)}"
    if "pnpm-lock.yaml" in manifests:  # pnpm 10 and older read only this one, of which npm complains
        places["npm_config_store_dir"] = places["pnpm_config_store_dir"]
    # A shared target folder of cargo's would be the user's, so it builds in the worktree.
    replaced = {name.upper() for name in (*places, "CARGO_TARGET_DIR")}
    kept = {name: value for name, value in environment.items() if name.upper() not in replaced}
    return {"UV_LINK_MODE": "copy", **kept, **places}  # a hard link cannot cross a sandbox's mounts


def _manifests(repository: Repository) -> set[str]:
    """Return the names of the manifests that the repository has, at its root or tracked at any depth."""
    names = {cache.manifest for cache in _CACHES if cache.manifest} | {"pnpm-lock.yaml"}
    patterns = [f"*{name}" for name in names]
    tracked = repository.git.start("ls-files", "-z", "--", *patterns).fields()
    at_root = {name for name in names if (repository.root / name).exists()}
    return at_root | {os.path.basename(path) for path in tracked}


def _own_folder(folder: Path, name: str) -> Path:
    path = folder / name
    if path.is_symlink() or path.is_file():  # an agent put it there
        disk.remove(path)
    path.mkdir(exist_ok=True)
    return path


def _mirror_xdg(target: Path, environment: Mapping[str, str]) -> list[Path]:
    source = Path(environment.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    links = []
    for entry in source.glob("*"):
        if entry.name not in REFILLED and not target.is_relative_to(entry):
            links += mirror(entry, target / entry.name, _MAX_ENTRIES)
    return links


def _mirror_cache(cache: Cache, target: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    source = Path(environment.get(cache.variable) or Path.home() / cache.default)
    max_entries = math.inf if cache.manifest else _MAX_ENTRIES
    for name in cache.mirrored:
        if (source / name).exists() and (name == "." or disk.inside(target, name)):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            yield from mirror(source / name, target / name, max_entries)


def _drop_stale_links(folder: Path, links: list[Path]) -> None:
    """A link to what the user has since deleted would keep the tool from downloading it."""
    record = folder.with_suffix(".links")
    current = {str(link.relative_to(folder)) for link in links}
    earlier = set(files.read(record).split("\0")) - {""}
    for name in earlier - current:
        link = disk.inside(folder, name)
        if link and link.is_symlink() and not link.exists():
            link.unlink(missing_ok=True)
    if current != earlier:
        with suppress(FileNotFoundError):  # another loop has just written it
            files.replace(record, "\0".join(current))
