"""Point the real agent CLIs at a scripted model, with dummy keys and no telemetry."""

from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"

CODEX_CONFIG = """
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""


def connect(project, model, *engines):
    """Put only these CLIs on the project's PATH."""
    programs = project.outside / "bin"
    programs.mkdir(exist_ok=True)
    project.env["PATH"] = f"{programs}:{project.env['PATH']}"
    for engine in engines:
        installed = TOOLS / "node_modules" / ".bin" / engine
        assert installed.exists(), f"{engine} is missing: run `make test-real`"
        if not (programs / engine).exists():
            (programs / engine).symlink_to(installed)
        _SET_UP[engine](project, model.url)


def _claude(project, url):
    project.env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy-anthropic-key"}
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
    project.env |= dict.fromkeys(quiet, "1")


def _codex(project, url):
    (project.home / ".codex").mkdir(exist_ok=True)
    (project.home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=url))
    project.env["MOCK_API_KEY"] = "dummy-openai-key"


_SET_UP = {"claude": _claude, "codex": _codex}
