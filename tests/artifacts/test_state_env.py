import pytest

from orbit_loop.artifacts import state_env


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('export NOTE="a b"  # why', "a b"),
        (r"NOTE=a\ b", "a b"),
        ("NOTE=$'a b'", "a b"),
        ("NOTE='$(reboot)'", "$(reboot)"),
        ("NOTE='unclosed\r\nNOTE=closed\r", "closed"),
    ],
)
def test_shell_quoting_is_read_as_the_shell_would(tmp_path, line, value):
    (tmp_path / "state.env").write_text(line + "\n")

    assert state_env.read(tmp_path / "state.env") == {"NOTE": value}


def test_what_is_written_is_read_back(tmp_path):
    values = {"ORIGIN_BRANCH": "ann's/fix#12", "EMPTY": ""}

    state_env.write(tmp_path / "state.env", values)

    assert state_env.read(tmp_path / "state.env") == values
