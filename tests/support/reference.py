"""The reference pages, written from the code. Run this module to bring them up to date."""

from pathlib import Path

import click

from orbit_loop.cli.main import SUMMARIES, load_command, orbit
from orbit_loop.config.settings import DECLARED

DOCS = Path(__file__).parents[2] / "docs"

SETTINGS = """# Settings

The first of these wins: a flag, the environment, a `NAME=value` line in goal.md, `orbit.toml` at the top of
the repository, the default. A flag is remembered for later resumes, until that setting's line in goal.md is
edited or its variable is set to something new. An unknown name or a bad value is an error.

```toml
budget = 5              # a flag's name, or the name below in any letter case
protect = ["data/**"]
```

A time is seconds, or has units: `90`, `20m`, `1h30m`. A glob has the syntax of .gitignore, from the top of
the repository. A goal that Orbit writes has `USD_PER_RUN_CAP=10` and `LOOP_TIMEOUT=8h` unless you give
others.

| Name | Flag | Default | Meaning |
|---|---|---|---|
"""


def cell(text):
    return text.replace("|", r"\|")


def setting_row(declared):
    flag = default = ""
    if declared.usage:
        flag = f"`{cell(declared.usage)}`"
    if declared.default not in (None, "", ()):
        default = declared.shown_default
    meaning = declared.help
    if declared.repeats:
        meaning += " Repeatable."
    return f"| `{declared.name}` | {flag} | {default} | {meaning} |\n"


def settings_page():
    return SETTINGS + "".join(setting_row(declared) for declared in DECLARED.values())


def commands_page():
    page = [
        "# Commands\n\nLOOP is a name, a folder or a goal.md, "
        "and can be left out where one loop is the obvious one.\n"
    ]
    root = click.Context(orbit, info_name="orbit")
    for name in SUMMARIES:
        command = load_command(name)
        context = click.Context(command, root, name)
        usage = " ".join(["orbit", name, *command.collect_usage_pieces(context)[1:]])
        page.append(f"## `{usage}`\n\n{' '.join(command.help.split())}\n")
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        settings = [each for each in options if each.name in DECLARED and name != "worker"]
        shared = [f"`{each.opts[0]}`" for each in options if each in settings]
        records = [each.get_help_record(context) for each in options if each not in settings]
        if records:
            page.append(
                "| Flag | Meaning |\n|---|---|\n"
                + "".join(f"| `{cell(flag)}` | {cell(text)} |\n" for flag, text in records)
            )
        if shared:
            listed = f"{', '.join(shared)}: see the"
            if len(shared) > 8:
                listed = "every flag of the"
            page.append(f"It takes {listed} [settings](settings.md).\n")
    return "\n".join(page)


PAGES = {"settings.md": settings_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file_name, render in PAGES.items():
        (DOCS / file_name).write_text(render())
