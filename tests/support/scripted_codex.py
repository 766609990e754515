"""A `codex` that is a shell script, for tests of policy. `tests/real/` has the real one."""

from tests.support.project import write

SECOND_GENERATION = "There are 4 available concurrency slots"

_PROGRAM = """#!/bin/sh
answer() {
    echo '{"type": "item.completed", "item": {"type": "agent_message", "text": "'"$1"'"}}'
    echo '{"type": "turn.completed", "usage": {"input_tokens": 1000, "output_tokens": 50}}'
}
case "$*" in
--version) echo codex-cli 1.0 ;;
"login status") ;;
*prompt-input) echo "$*" > "$OUTSIDE/asked"; cat "$OUTSIDE/advertised" ;;
*--output-schema*)
    echo "$*" > "$OUTSIDE/critic"
    answer '{\\"verdict\\": \\"approve\\", \\"reason\\": \\"ok\\"}' ;;
*)
    echo '{"type": "thread.started", "thread_id": "'$$'"}'
    echo "$*" > "$OUTSIDE/arguments"
    export ORBIT_ITERATION=$(($(cat "$OUTSIDE/calls" 2>/dev/null | wc -l) + 1))
    answer "$(sh "$OUTSIDE/agent.sh")"
esac
"""


def install(project, name, script):
    """Put a program in front of any other of its name."""
    project.sh(f"{write(str(project.outside / 'bin' / name), script)} && chmod +x $OUTSIDE/bin/{name}")
    project.env["PATH"] = f"{project.outside / 'bin'}:{project.env['PATH']}"


def install_codex(project, *calls, advertises=SECOND_GENERATION):
    """`calls` are scripts as for `Project.agent`, one a call. Each prints at most one line."""
    install(project, "codex", _PROGRAM)
    project.agent(*calls)
    (project.outside / "advertised").write_text(advertises)
