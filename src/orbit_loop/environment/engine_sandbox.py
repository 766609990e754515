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
    """Yield the engine's command, confined. Its private homes are built in `folder`.

    With offline access, an engine that calls a service stays online and keeps its tools offline by itself.
    """
    if not sandbox.tool:
        yield command
        return
    folder.mkdir(exist_ok=True)
    homes = engine.homes()
    read_only = list(engine.settings_paths())
    if sandbox.tool == LANDLOCK:  # where one read-only file would stop new files in a --writable folder
        read_only = [path for path in read_only if not any(map(path.is_relative_to, access.writable))]
    writable = [folder, *engine.state_paths()]
    for home in homes:
        writable += home.writable()
        read_only.append(home.path)
    needs = Access(tuple(writable), tuple(read_only), login_files=engine.keychain_files())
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
    """Copy renewed logins back. Call this often while the engine runs: other sessions need them at once."""
    for home in engine.homes():
        home.return_login(folder / home.variable)


def require_engine_starts(engine: Engine, sandbox: Sandbox, writable: tuple[Path, ...] = ()) -> None:
    if not sandbox.tool or not engine.start_probe:
        return
    problem = _problem_running(engine, sandbox, engine.start_probe, Access(writable))
    if problem:
        raise EngineError(
            f"{engine.name} does not start inside {sandbox.tool}: {problem}",
            "If it needs to write to a path, add: --writable PATH",
        )


def require_engine_starts_once(
    engine: Engine, sandbox: Sandbox, writable: tuple[Path, ...], version: str
) -> None:
    """Check that the engine starts, once per machine, sandbox and version of the engine."""
    proved = user_state() / "proved"
    facts = repr((platform.uname().release, sandbox.tool, orbit_loop.__version__, engine.name, version))
    if engine.start_probe and facts not in files.read(proved).splitlines():
        require_engine_starts(engine, sandbox, writable)
        files.append(proved, f"{facts}\n")


def require_offline_tools(engine: Engine, sandbox: Sandbox) -> None:
    """Try the exact stack: an inner sandbox that cannot start fails every command, with exit code 0."""
    problem = _problem_running(engine, sandbox, engine.offline_probe(), Access(offline=True))
    if problem:
        raise MachineError(
            f"{engine.name} cannot keep its tools off the network here: {problem}",
            "It needs Linux with nested user namespaces. Otherwise use --autonomy gated.",
        )


def _problem_running(engine: Engine, sandbox: Sandbox, argv: Sequence[str], access: Access) -> str:
    with tempfile.TemporaryDirectory(prefix="orbit-probe-") as name:
        folder = Path(name).resolve()
        temp = Path(name, "temp").resolve()
        temp.mkdir()
        environment = child_environment() | {"XDG_CACHE_HOME": str(folder / "cache")}
        access = access.plus(Access(read_only=probe.OWN_CODE, temp=temp))
        with confined(engine, sandbox, Command(argv, folder, environment), access, folder) as command:
            return probe.problem_of(command)
