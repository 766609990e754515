"""Find a sandbox by trying it. One may be installed and still be forbidden, as in many containers."""

import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from orbit_loop.core.errors import MachineError
from orbit_loop.core.text import one_line, some, tail
from orbit_loop.process.access import Access, rule_at, rules_for
from orbit_loop.process.guardian import Command, Guardian, Order
from orbit_loop.process.logs import read_log
from orbit_loop.process.sandbox import BUBBLEWRAP, LANDLOCK, SEATBELT, Sandbox

OWN_CODE = (Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1])

_TIMEOUT_SECONDS = 60
_APPARMOR_RESTRICTS = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"


class NoSandbox(MachineError):
    pass


@cache
def find_sandbox() -> Sandbox:
    """Return the first sandbox that blocks a write outside, allows one inside, and ends a daemon."""
    problems = []
    tools = [SEATBELT] if sys.platform == "darwin" else [BUBBLEWRAP, LANDLOCK]
    for tool in tools:
        try:
            _require_installed(tool)
            return _prove(Sandbox(tool))
        except NoSandbox as problem:
            problems.append(f"{tool} {problem.cause}")
    fix = "To run it with no confinement, as in a container of its own, add: --autonomy full"
    if sys.platform == "linux":
        fix = f"Get bubblewrap working: {bubblewrap_fix()}\n{fix}"
    raise NoSandbox(f"Nothing can confine the agent here: {'; '.join(problems)}.", fix)


def bubblewrap_fix() -> str:
    install = "sudo apt install bubblewrap"
    if _APPARMOR_RESTRICTS.exists() and _APPARMOR_RESTRICTS.read_text().strip() == "1":
        profile = "/etc/apparmor.d/bwrap"
        write = f"echo '{_APPARMOR_PROFILE}' | sudo tee {profile}"
        return f"{install} && {write} && sudo apparmor_parser -r {profile}"
    if shutil.which("bwrap"):
        return (
            "allow user namespaces, with: sudo sysctl user.max_user_namespaces=15000 (Docker: --privileged)"
        )
    return install


def require_no_open_socket(sandbox: Sandbox, access: Access) -> None:
    if not sandbox.reaches_sockets:
        return
    sockets = list(_privileged_sockets(access))
    if sockets:
        raise NoSandbox(
            f"{sandbox.tool} cannot keep the agent from {some(sockets)} here, "
            "through which it could run a command unconfined.",
            f"Use bubblewrap: {bubblewrap_fix()}",
        )


def problem_of(command: Command) -> str:
    """Run a confined command that costs nothing. Return why it failed, or an empty string."""
    code, output = _run(command)
    if code == 0:
        return ""
    return one_line(tail(output, 200)) or f"exit code {code}"


def _run(command: Command) -> tuple[int | None, str]:
    deadline = time.monotonic() + _TIMEOUT_SECONDS

    def watch() -> Order | None:
        if time.monotonic() > deadline:
            return "kill"
        return None

    with tempfile.TemporaryDirectory(prefix="orbit-probe-") as name, Guardian(Path(name)) as guardian:
        log = Path(name, "log")
        ended = guardian.run(command, log, watch)
        return ended.code, read_log(log)


def _require_installed(tool: str) -> None:
    if tool == LANDLOCK:
        _require_landlock()
        return
    program = "bwrap" if tool == BUBBLEWRAP else tool
    if not shutil.which(program):
        raise NoSandbox("is not installed")


def _require_landlock() -> None:
    # Both imports need packages that are installed on Linux only.
    from landlockpy import abi_version

    from orbit_loop.process.landlock import OLDEST_ABI

    with suppress(OSError):
        if abi_version() >= OLDEST_ABI:
            return
    raise NoSandbox("is switched off, or Linux is older than 6.2")


def _prove(sandbox: Sandbox) -> Sandbox:
    with tempfile.TemporaryDirectory(prefix="orbit-probe-") as name, socket.socket(socket.AF_UNIX) as server:
        outside = Path(name).resolve()
        inside = Path(name, "inside").resolve()
        for folder in (inside / "temp", outside / "sockets"):
            folder.mkdir(parents=True)
        is_listening = _listen(server, outside / "sockets" / "probe")
        os.mkfifo(inside / "alive")
        access = Access((inside,), (outside, *OWN_CODE), hidden=(outside / "sockets",), temp=inside / "temp")
        script = Path(__file__).with_name("probe_main.py")
        command = Command(
            [sys.executable, "-I", "-S", str(script), str(inside), str(outside)], inside, os.environ
        )
        with open(os.open(inside / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as alive:
            code, output = _run(sandbox.confine(command, access))
            has_survivor = not _is_closed(alive.fileno())
        if code != 0:
            raise NoSandbox(f"fails ({one_line(tail(output, 200))})")
        if not (inside / "written").exists():
            raise NoSandbox("forbids a write that it should allow")
        if (outside / "written").exists():
            raise NoSandbox("allows a write that it should forbid")
        if has_survivor:
            raise NoSandbox("leaves a background process running")
    return sandbox._replace(reaches_sockets="socket" in output.split() or not is_listening)


def _listen(server: socket.socket, path: Path) -> bool:
    """A socket's path has at most 104 bytes, so on Linux it is given by way of the open folder."""
    folder = os.open(path.parent, os.O_RDONLY)
    address = str(path)
    if sys.platform == "linux":
        address = f"/proc/self/fd/{folder}/{path.name}"
    try:
        server.bind(address)
        server.listen()
    except OSError:
        return False
    finally:
        os.close(folder)
    return True


def _is_closed(pipe: int) -> bool:
    """Wait briefly for the pipe to close, since a killed process can take a moment to exit."""
    for _ in range(100):
        with suppress(BlockingIOError):
            return not os.read(pipe, 1)
        time.sleep(0.01)
    return False


def _privileged_sockets(access: Access) -> Iterator[str]:
    rules = rules_for(access)
    blocked_paths = [path for path, rule in rules.items() if rule == "block"]
    for blocked in blocked_paths:
        for path in (blocked, *blocked.glob("*"), *blocked.glob("*/*")):
            if os.access(path, os.W_OK) and path.is_socket() and rule_at(rules, path) == "block":
                yield str(path)
