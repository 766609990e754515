"""Confine a child's writes and hide credentials from it, with whichever sandbox this machine has."""

from pathlib import Path
from typing import NamedTuple

from orbit_loop.process import bubblewrap, seatbelt, temp_space
from orbit_loop.process.access import Access, Rules, rules_for
from orbit_loop.process.guardian import Command

BUBBLEWRAP = "bubblewrap"
LANDLOCK = "Landlock"
SEATBELT = "sandbox-exec"


class Sandbox(NamedTuple):
    tool: str = ""  # empty when nothing is confined
    reaches_sockets: bool = False  # a child can connect even to sockets that the rules block

    @property
    def shares_temp_space(self) -> bool:
        """Only bubblewrap can give a child a /tmp of its own."""
        return self.tool in (LANDLOCK, SEATBELT)

    def confine(self, command: Command, access: Access) -> Command:
        if not self.tool:
            return command
        rules = rules_for(access)
        if access.temp:
            temp = str(access.temp) if self.shares_temp_space else "/tmp"
            variables = dict.fromkeys(("TMPDIR", "TMP", "TEMP", "CLAUDE_CODE_TMPDIR"), temp)
            command = command._replace(env={**command.env, **variables})
        if self.tool == LANDLOCK:
            if not self.reaches_sockets:  # otherwise there is no supervisor to keep the undo log
                rules = _open_temp_space(command, rules) | rules
            named_rules = {str(path): rule for path, rule in rules.items()}
            return command._replace(landlock=named_rules, undo_log=access.undo_log)
        if self.tool == SEATBELT:
            return command._replace(argv=[*seatbelt.prefix(access, rules), *command.argv])
        return command._replace(argv=[*bubblewrap.prefix(command, access, rules), *command.argv])


def _open_temp_space(command: Command, rules: Rules) -> Rules:
    """Landlock cannot open a folder and close a part of it, so one with anything guarded stays closed."""
    guarded = [path for path, rule in rules.items() if rule in ("read", "hide")]
    guarded += map(Path, command.env.get("PATH", "").split(":"))
    return {
        folder: "write"
        for folder in temp_space.SHARED_UNDER_LANDLOCK
        if not any(path.is_relative_to(folder) for path in guarded)
    }
