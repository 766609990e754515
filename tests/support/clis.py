"""Point the real agent CLIs at a scripted model, with dummy keys and no telemetry."""

import json
import shlex
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
STAND_IN = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in.py"))])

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
    (project.outside / "bin").mkdir(exist_ok=True)
    project.env["PATH"] = f"{project.outside / 'bin'}:{project.env['PATH']}"
    for engine in engines:
        _SET_UP[engine](project, model.url)


def _link(project, program):
    installed = TOOLS / "node_modules" / ".bin" / program
    assert installed.exists(), f"{program} is missing: run `make test-real`"
    if not (link := project.outside / "bin" / program).exists():
        link.symlink_to(installed)


def _claude(project, url):
    _link(project, "claude")
    project.env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy-anthropic-key"}
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
    project.env |= dict.fromkeys(quiet, "1")


def _codex(project, url):
    _link(project, "codex")
    (project.home / ".codex").mkdir(exist_ok=True)
    (project.home / ".codex" / "config.toml").write_text(CODEX_CONFIG.format(url=url))
    project.env["MOCK_API_KEY"] = "dummy-openai-key"


def _gemini(project, url):
    _link(project, "gemini")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    (project.home / ".gemini").mkdir(exist_ok=True)
    (project.home / ".gemini" / "settings.json").write_text(f"// It allows comments.\n{json.dumps(settings)}")
    project.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy-gemini-key"}


def _opencode(project, url):
    _link(project, "opencode")
    config = {
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
    }
    project.env |= {
        "ANTHROPIC_API_KEY": "dummy-anthropic-key",
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "npm_config_offline": "true",  # it installs its plugin library in the background
    }


def _stand_in(project, url):
    project.env["STAND_IN_URL"] = url


def _agy(project, url):
    _stand_in(project, url)
    program = project.outside / "bin" / "agy"
    program.write_text(f'#!/bin/sh\nexec {STAND_IN} agy "$@"\n')
    program.chmod(0o755)


_SET_UP = {
    "claude": _claude,
    "codex": _codex,
    "api": _claude,
    "gemini": _gemini,
    "opencode": _opencode,
    "agy": _agy,
    "command": _stand_in,
}
