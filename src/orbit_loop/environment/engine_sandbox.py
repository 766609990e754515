"""An engine inside a sandbox: its private home, and the proof that it starts there."""

import platform
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import orbit_loop
from orbit_loop.artifacts import files
from orbit_loop.core.errors import EngineError, MachineError
from orbit_loop.engines.base import Engine
from orbit_loop.environment.confinement import child_environment
from orbit_loop.journal.home import user_state
from orbit_loop.process import probe
from orbit_loop.process.access import Access
from orbit_loop.process.guardian import Command
from orbit_loop.process.sandbox import LANDLOCK, Sandbox


@contextmanager
def confined(
    engine: Engine, sandbox: Sandbox, command: Command, access: Access, folder: Path
) -> Iterator[Command]:
    """`folder` is for its private homes. It stays on the network, and keeps its tools off it by itself."""
    if not sandbox.tool:
        yield command
        return
    folder.mkdir(exist_ok=True)
    homes, settings = engine.homes(), engine.settings_paths()
    if sandbox.tool == LANDLOCK:  # where one read-only file would stop new files in a --writable folder
        settings = tuple(path for path in settings if not any(map(path.is_relative_to, access.writable)))
    needs = Access(
        writable=(folder, *engine.state_paths(), *(path for home in homes for path in home.writable())),
        read_only=(*settings, *(home.path for home in homes)),
        login_files=engine.keychain_files(),
    )
    nests = access.offline and engine.calls_a_service
    access = access.plus(needs)._replace(offline=access.offline and not nests, nests=nests)
    environment = {**command.env, **engine.confined_environment(folder)}
    try:
        for home in homes:
            home.build(folder / home.variable)
            environment[home.variable] = str(folder / home.variable)
        yield sandbox.confine(command._replace(env=environment), access)
    finally:
        for home in homes:
            home.take_down(folder / home.variable)


def return_logins(engine: Engine, folder: Path) -> None:
    """To be called often while the engine runs, since other sessions need a renewed login at once."""
    for home in engine.homes():
        home.return_login(folder / home.variable)


def require_engine_starts(engine: Engine, sandbox: Sandbox, writable: tuple[Path, ...] = ()) -> None:
    if (
        sandbox.tool
        and engine.start_probe
        and (problem := _try(engine, sandbox, engine.start_probe, Access(writable)))
    ):
        raise EngineError(
            f"{engine.name} does not start inside {sandbox.tool}: {problem}",
            "If it needs to write to a path, add: --writable PATH",
        )


def require_engine_starts_once(
    engine: Engine, sandbox: Sandbox, writable: tuple[Path, ...], version: str
) -> None:
    """For each machine, sandbox and version of the engine."""
    proved = user_state() / "proved"
    facts = repr((platform.uname().release, sandbox.tool, orbit_loop.__version__, engine.name, version))
    if engine.start_probe and facts not in files.read(proved).splitlines():
        require_engine_starts(engine, sandbox, writable)
        files.append(proved, f"{facts}\n")


def require_offline_tools(engine: Engine, sandbox: Sandbox) -> None:
    """Try the exact stack: an inner sandbox that cannot start fails every command, with exit code 0."""
    if problem := _try(engine, sandbox, engine.offline_probe(), Access(offline=True)):
        raise MachineError(
            f"{engine.name} cannot keep its tools off the network here: {problem}",
            "It needs Linux with nested user namespaces. Otherwise use --autonomy gated.",
        )


def _try(engine: Engine, sandbox: Sandbox, argv: Sequence[str], access: Access) -> str:
    with tempfile.TemporaryDirectory(prefix="orbit-probe-") as name:
        folder, temp = Path(name).resolve(), Path(name, "temp").resolve()
        temp.mkdir()
        environment = child_environment() | {"XDG_CACHE_HOME": str(folder / "cache")}
        access = access.plus(Access(read_only=probe.OWN_CODE, temp=temp))
        with confined(engine, sandbox, Command(argv, folder, environment), access, folder) as command:
            return probe.problem_of(command)
