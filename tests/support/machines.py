"""Run a command as if on another machine.

python -m tests.support.machines ordinary-user|no-bubblewrap|no-sandbox COMMAND...
"""

import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

NOBODY = 65534
HOME = "/home/tester"
_LANDLOCK_CREATE_RULESET = 444


def forbid_bubblewrap(folder, path):
    """Returns a PATH on which it fails as it does where user namespaces are forbidden."""
    folder.mkdir(exist_ok=True)
    (folder / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n"
    )
    (folder / "bwrap").chmod(0o755)
    return f"{folder}:{path}"


def forbid_landlock():
    """For this process and all that it starts, as on a kernel without it."""
    from seccompy import Action, Filter

    calls = Filter(default=Action.ALLOW)
    calls.errno(_LANDLOCK_CREATE_RULESET, errno.ENOSYS)
    calls.load()


def forbid_seccomp_listeners():
    """A process tree can have only one, so a container's or WSL's leaves none for Orbit."""
    from seccompy import Action, Filter, FilterFlag

    calls = Filter(default=Action.ALLOW, flags=FilterFlag.NEW_LISTENER)
    calls.notify("swapon")
    listener = calls.load()
    os.dup2(listener.fileno(), 200)


def as_ordinary_user(command):
    """With HOME outside temp space. A private namespace opens the folders that only root can enter."""
    if os.geteuid():
        return command
    needed = (Path(sys.base_prefix), Path.cwd(), Path.home() / "any")
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    mounts = ["--perms", "755", "--tmpfs", "/home", "--perms", "777", "--dir", HOME]
    for entry in Path("/home").iterdir():
        mounts += ["--bind", str(entry), str(entry)]
    for folder in sorted(closed):
        mounts += ["--perms", "755", "--tmpfs", str(folder)]
        for entry in folder.iterdir():
            mounts += ["--ro-bind-try", str(entry), str(entry)]
    variables = [f"HOME={HOME}", "USER=nobody", "LOGNAME=nobody", f"RUSTUP_HOME={Path.home() / '.rustup'}"]
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return ["bwrap", "--dev-bind", "/", "/", *mounts, *drop, "env", *variables, *command]


def main(machine, *command):
    if machine == "ordinary-user":
        return subprocess.call(as_ordinary_user(command))
    if machine == "no-sandbox":
        forbid_landlock()
    with tempfile.TemporaryDirectory(dir=Path.home()) as folder:
        return subprocess.call(
            command, env=os.environ | {"PATH": forbid_bubblewrap(Path(folder), os.environ["PATH"])}
        )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
