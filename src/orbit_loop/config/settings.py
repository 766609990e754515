"""Every setting, declared once. The flags of `orbit run` and the reference in the docs follow from here."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from orbit_loop.config.parsers import boolean, dollars, fraction, one_of, seconds, whole, words
from orbit_loop.core.text import duration
from orbit_loop.core.values import AUTONOMY_LEVELS


class Declaration(NamedTuple):
    name: str  # in the environment, goal.md and orbit.toml
    usage: str  # the flag and its placeholder, or empty
    parse: Callable[[str], object]
    default: object
    help: str

    @property
    def flag(self) -> str:
        return self.usage.partition(" ")[0]

    @property
    def repeats(self) -> bool:
        return self.default == ()

    @property
    def shown_default(self) -> str:
        if self.parse is seconds and isinstance(self.default, int):
            return duration(self.default)
        return str(self.default).lower()


def _setting(name: str, usage: str, parse: Callable[[str], object], default: object, help: str) -> Any:
    return field(default=default, metadata={"declaration": Declaration(name, usage, parse, default, help)})


# fmt: off
@dataclass(frozen=True, eq=False, repr=False)
class Settings:
    budget: float | None = _setting(
        "USD_PER_RUN_CAP", "--budget USD", dollars, None,
        "Cap on all that the loop spends, the critic included.")
    timeout: float | None = _setting(
        "LOOP_TIMEOUT", "--timeout TIME", seconds, None, "Cap on running time, over all resumes.")
    iteration_budget: float | None = _setting(
        "USD_PER_ITER_CAP", "--iteration-budget USD", dollars, None, "Cap on one iteration's spend.")
    iteration_timeout: float = _setting(
        "EXEC_TIMEOUT", "--iteration-timeout TIME", seconds, 1800,
        "End an iteration after this long, keeping its work.")
    check_timeout: float = _setting(
        "VERIFY_TIMEOUT", "--check-timeout TIME", seconds, 1800,
        "Fail a check or the set-up after this long.")
    max_iterations: int = _setting(
        "MAX_ITERATIONS", "--max-iterations N", whole(1), 20, "Cap on iterations, over all resumes.")
    engine: str = _setting(
        "ORBIT_ENGINE", "--engine NAME", words, "",
        "The agent to run. By default the first that is installed.")
    model: str = _setting(
        "ORBIT_MODEL", "--model NAME", words, "", "The agent's model. By default the engine's own.")
    engine_args: tuple[str, ...] = _setting(
        "ORBIT_ENGINE_ARG", "--engine-arg ARG", words, (), "An argument for the engine's CLI.")
    command: str = _setting(
        "EXEC_CMD", "--exec CMD", words, "", "Run this shell command as the agent.")
    critic: str = _setting(
        "CRITIC_MODEL", "--critic MODEL|none", words, "",
        "The model that reviews finished work. By default haiku.")
    critic_command: str = _setting(
        "ORBIT_CRITIC_EXEC", "--critic-exec CMD", words, "", "Run this shell command as the critic.")
    setup: str = _setting(
        "ORBIT_SETUP", "--setup CMD", words, "",
        "Install dependencies with this. By default what the lock file implies.")
    protect: tuple[str, ...] = _setting(
        "PIN_PATHS", "--protect GLOB", words, (), "More files whose edits cannot help a check to pass.")
    unprotect: tuple[str, ...] = _setting(
        "ORBIT_UNPROTECT", "--unprotect GLOB", words, (), "Tests or test settings that the agent may change.")
    refactor: bool = _setting(
        "ORBIT_REFACTOR", "--refactor", boolean, False,
        "The goal changes no behaviour, so DONE needs no test that failed before.")
    ignore_failing: bool = _setting(
        "ORBIT_IGNORE_FAILING", "--ignore-failing", boolean, False,
        "Leave the tests that fail at the start out of the job.")
    junit: tuple[str, ...] = _setting(
        "ORBIT_JUNIT", "--junit GLOB", words, (),
        "JUnit XML files that a check writes, for any other runner.")
    scope: tuple[str, ...] = _setting(
        "ORBIT_SCOPE", "--scope GLOB", words, (), "The only files that the agent may change.")
    start: str = _setting(
        "ORBIT_FROM", "--from REV", words, "", "Start from this commit instead of the working tree.")
    autonomy: str = _setting(
        "ORBIT_AUTONOMY", "--autonomy LEVEL", one_of(*AUTONOMY_LEVELS), "gated", "sandbox, gated or full.")
    writable: tuple[str, ...] = _setting(
        "ORBIT_WRITABLE", "--writable PATH", words, (),
        "Another path that the agent and the checks may write to.")
    notify: tuple[str, ...] = _setting(
        "ORBIT_NOTIFY", "--notify URL", words, (),
        "An apprise URL to tell of DONE, a block or a limit. Not remembered.")
    remote: str = _setting(
        "ORBIT_REMOTE", "--remote NAME", words, "origin", "The git remote to push to.")
    push_uncommitted: bool = _setting(
        "ORBIT_PUSH_UNCOMMITTED", "", boolean, False,
        "Allow a push of a branch that starts with your uncommitted files.")
    recipe: str = _setting(
        "ORBIT_RECIPE", "", one_of("ralph", "apex", "summit", "enact"), "",
        "Set by the command of that name.")
    recipe_input: str = _setting(
        "ORBIT_RECIPE_INPUT", "", words, "", "Where the recipe's own files are. Set by its command.")
    brownfield: bool = _setting(
        "RALPH_BROWNFIELD_ACK", "", boolean, False, "Let `orbit ralph` run on a project that is not new.")
    directory: str = _setting(
        "ORBIT_DIRECTORY", "", words, ".", "The folder of the repository in which the checks run.")
    soft_budget: float | None = _setting(
        "TOKEN_BUDGET", "", dollars, None,
        "A soft budget in dollars: warn at 80%, start no iteration above it.")
    cost_tracking: bool = _setting(
        "COST_TRACKING", "", boolean, True,
        "The soft budget, and resource usage in done.md. Hard caps hold regardless.")
    structured_log: bool = _setting(
        "STRUCTURED_LOG", "", boolean, True, "Write runner.jsonl.")
    retry_limit: int = _setting(
        "RETRY_LIMIT", "", whole(0), 3, "Retries of a failed call.")
    retry_backoff: float = _setting(
        "RETRY_BACKOFF", "", seconds, 2, "The wait before the first retry. It doubles each time.")
    circuit_threshold: int = _setting(
        "CIRCUIT_THRESHOLD", "", whole(1), 3, "Failures in a row that open a service's breaker.")
    circuit_cooldown: float = _setting(
        "CIRCUIT_COOLDOWN", "", seconds, 300, "The time between probes of a service that is down.")
    window: int = _setting(
        "CONVERGENCE_WINDOW", "", whole(1, 100), 3,
        "Iterations that make a stall, an oscillation or a lasting regression.")
    tool_timeout: float = _setting(
        "TOOL_TIMEOUT", "", seconds, 600, "The longest that one of the agent's shell commands may run.")
    cache_breakpoints: int = _setting(
        "PROMPT_CACHE_BREAKPOINTS", "", whole(0, 4), 4, "Cache breakpoints in a request of the api engine.")
    escalation_threshold: float = _setting(
        "ESCALATION_THRESHOLD", "", fraction, 0.3,
        "`orbit stats` advises more autonomy only below this intervention rate.")
    isolated: bool = _setting(
        "WORKTREE_ISOLATION", "", boolean, True, "With false, work in the checkout itself.")
# fmt: on


DECLARED: dict[str, Declaration] = {
    setting.name: setting.metadata["declaration"] for setting in fields(Settings)
}
