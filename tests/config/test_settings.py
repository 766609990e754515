import pytest

from orbit_loop.config.parsers import seconds
from orbit_loop.config.resolve import SettingValue, read_toml, resolve
from orbit_loop.core.errors import Refusal


def test_a_flag_beats_the_environment_the_goal_the_toml_and_the_default():
    sources = [
        {"max_iterations": ("1",)},
        {"MAX_ITERATIONS": "2"},
        [SettingValue("max_iterations", "3", "goal.md:9")],
        [SettingValue("max_iterations", "4", "orbit.toml")],
    ]
    seen = []
    for dropped in range(5):
        overrides, environment, goal, toml = (
            type(each)() if n < dropped else each for n, each in enumerate(sources)
        )
        resolved = resolve(overrides, {}, environment, goal, toml)
        seen.append((resolved.settings.max_iterations, resolved.sources["max_iterations"]))

    assert seen == [
        (1, "--max-iterations"),
        (2, "$MAX_ITERATIONS"),
        (3, "goal.md:9"),
        (4, "orbit.toml"),
        (20, "default"),
    ]


def test_a_remembered_flag_yields_only_to_something_said_since():
    flags = resolve({"budget": ("1",)}, {}, {"USD_PER_RUN_CAP": "50"}, [], []).flags

    assert resolve({}, flags, {"USD_PER_RUN_CAP": "50"}, [], []).settings.budget == 1
    assert resolve({}, flags, {"USD_PER_RUN_CAP": "2"}, [], []).settings.budget == 2
    assert resolve({}, flags, {}, [], []).settings.budget == 1


def test_an_engine_flag_replaces_a_remembered_command():
    flags = resolve({"command": ("my-agent",)}, {}, {}, [], []).flags

    resolved = resolve({"engine": ("codex",)}, flags, {}, [], [])

    assert (resolved.settings.engine, resolved.settings.command, list(resolved.flags)) == (
        "codex",
        "",
        ["engine"],
    )


def test_the_toml_takes_contract_names_and_flag_names_and_refuses_others(tmp_path):
    path = tmp_path / "orbit.toml"
    path.write_text(
        "\ufeffmax-iterations = 7\r\nusd_per_run_cap = 2.5\r\n"
        'protect = ["a", "b"]\r\nCOST_TRACKING = false\r\n'
    )
    settings = resolve({}, {}, {}, [], read_toml(path)).settings
    assert (settings.max_iterations, settings.budget, settings.protect, settings.cost_tracking) == (
        7,
        2.5,
        ("a", "b"),
        False,
    )

    path.write_text("bugdet = 5")
    with pytest.raises(Refusal, match="Did you mean BUDGET"):
        read_toml(path)


@pytest.mark.parametrize(
    ("text", "value"), [("90", 90), ("20m", 1200), ("8H", 28800), ("1h30m", 5400), ("1.5 hours", 5400)]
)
def test_times(text, value):
    assert seconds(text) == value


@pytest.mark.parametrize("text", ["", "0", "-5", "nan", "1e9", "5 ms", "1h30", "h", "1 month"])
def test_what_is_no_time(text):
    with pytest.raises(ValueError, match="such as"):
        seconds(text)
