import sys

import click

from orbit_loop.cli import options
from orbit_loop.core.errors import EXIT_REFUSED
from orbit_loop.engines import registry
from orbit_loop.operations.doctor import Diagnosis, examine
from orbit_loop.views.terminal import print_json, say

_TONES = {"ok": "good", "absent": "quiet", "warning": "warning", "error": "bad"}


@click.command("doctor")
@options.json_option
def command(as_json: bool) -> None:
    diagnoses = list(examine())
    if as_json:
        print_json({"checks": [diagnosis._asdict() for diagnosis in diagnoses]})
    else:
        _print_diagnoses(diagnoses)
    if any(diagnosis.result == "error" for diagnosis in diagnoses):
        sys.exit(EXIT_REFUSED)


def _print_diagnoses(diagnoses: list[Diagnosis]) -> None:
    for name, result, detail in diagnoses:
        indented = detail.replace("\n", "\n" + " " * 20)
        say(f"{result:<8}{name:<12}{indented}", _TONES[result])
    working = {diagnosis.name for diagnosis in diagnoses if diagnosis.result == "ok"}
    if working.isdisjoint(registry.names()):
        say(
            "\nNo agent is ready. Install one of those above, or give `orbit run` your own with --exec.",
            "warning",
        )
