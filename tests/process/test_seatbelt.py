"""The text of the macOS profile. On a Mac, `test_sandbox.py` tries it."""

import re
import sys

import pytest

from orbit_loop.engines.claude import Claude
from orbit_loop.environment.temp_leftovers import TempLeftovers
from orbit_loop.process import disk, seatbelt, temp_space
from orbit_loop.process.access import Access, rules_for
from tests.support.project import eventually


def profile(access):
    return re.sub(r"(?m)^;.*", "", seatbelt.prefix(access, rules_for(access))[-1])


def test_it_denies_by_default_and_opens_no_way_to_run_something_outside(tmp_path):
    text = profile(Access((tmp_path,)))

    assert text.split()[:4] == ["(version", "1)", "(deny", "default)"]
    for door in ("allow default", "appleevent", "launchservices", "lsopen", "SecurityServer", "network*"):
        assert door not in text
    assert re.findall(r"\(allow signal[^\n]*", text)[0].endswith("(target same-sandbox))")
    assert "(remote unix-socket)" not in text and "(allow mach-lookup)" not in text


def test_the_longer_path_comes_later_and_a_name_stays_text(tmp_path):
    guarded = tmp_path / 'a") (allow default) ("'
    (guarded / "open").mkdir(parents=True)

    text = profile(Access((tmp_path, guarded / "open"), (guarded,)))
    outside_strings = re.sub(r'"(\\.|[^"\\])*"', "", text)

    assert "allow default" not in outside_strings
    assert outside_strings.count("(") == outside_strings.count(")")
    assert text.index(f'"{tmp_path}"') < text.index('(\\""') < text.index('/open"')


def test_offline_leaves_only_loopback():
    assert '"*:*"' in profile(Access()) and '"*:*"' not in profile(Access(offline=True))


@pytest.mark.parametrize(("own_folder", "storage"), [(None, ""), ("/claude", "/claude")])
def test_claude_can_renew_the_users_own_login_in_the_keychain(monkeypatch, tmp_path, own_folder, storage):
    monkeypatch.setattr(sys, "platform", "darwin")
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    if own_folder:
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", own_folder)

    text = profile(Access(login_files=Claude().keychain_files()))

    assert Claude().confined_environment(tmp_path) == {"CLAUDE_SECURESTORAGE_CONFIG_DIR": storage}
    assert "com.apple.SecurityServer" in text
    assert re.search(r"\(allow file-read\* file-write\* \(regex \S*Library/Keychains", text)


def test_what_appeared_or_changed_in_temp_space_during_a_call_is_listed(tmp_path, monkeypatch):
    temp = tmp_path / "temp"
    (temp / "old").mkdir(parents=True)
    for name in ("changed", "untouched"):
        (temp / "old" / name).write_text("mine")
    monkeypatch.setattr(temp_space, "FOLDERS", (temp,))
    eventually(lambda: disk.changed_before(temp / "old" / "untouched", disk.now(tmp_path)))
    leftovers = TempLeftovers(tmp_path)

    with leftovers.watching():
        (temp / "old" / "changed").write_text("theirs")
        (temp / "new").mkdir()

    assert sorted(leftovers.paths()) == [temp / "new", temp / "old" / "changed"]
