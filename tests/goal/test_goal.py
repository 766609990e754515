import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orbit_loop.config.resolve import resolve
from orbit_loop.core.errors import Refusal
from orbit_loop.goal.checks import checks_of
from orbit_loop.goal.lint import lint
from orbit_loop.goal.reader import load_goal, read_goal
from orbit_loop.goal.template import render_goal

NUMBERED = """# Order Import Goal

## Objective
Import orders from JSON.

## Plan
1. Write the reader.
2. Add the command.

## Acceptance criteria (checked nightly)
1. **AC-1 (orders)**: every order becomes one row of `db/orders`.
   - Verify: `python -m pytest tests/test_import.py`
2. **AC2 — syntax.** `python -m compileall -q shop` passes, and the
   names in `shop.api` do not change.
3. `shop serve` still starts.

## NON-GOALS
- XML.

## Verification command
```sh
make check
```

## External Terminators
- `LOOP_TIMEOUT=3600` seconds
- `USD_PER_RUN_CAP=2.50`

NEXUS_LOOP_STATUS: READY
"""
TABLE = r"""# Goal: Smaller icons

## Why
Pages are heavy.

## Acceptance Criteria

| ID | Criterion | Verification |
|----|-----------|--------------|
| T1 | They look the same | `verify.sh pixels` |
| T2 | Each is under 2 KB | `verify.sh size` |
| T3 | No debug output | `! grep -rn 'print(' icons \| grep -v cli.py` |

## Out of scope
- New icons.
"""
PROSE = """# Loop goal — 並べ替え

## Goal
名前をふりがなで並べ替える。

## Acceptance Criteria
- AC-001: `names/order.py` がふりがなを使う。
- AC-002: `STAGE=full sh loops/names/verify.sh` passes.
- AC-003: `git diff main -- docs` is empty.
- [ ] The code is cleaner.

## Done Criteria
NEXUS_LOOP_STATUS: DONE
"""


def read(folder, text):
    (folder / "goal.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    goal = load_goal(folder / "goal.md")
    checks = checks_of(goal, folder, "loops/names")
    chosen = resolve({}, {}, {}, goal.settings, []).settings
    return goal, checks, chosen, lint(goal, checks, chosen, folder)


def commands(checks):
    return {criterion.id: list(criterion.commands) for criterion in checks.criteria}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n\n", "\n\n\n").replace("\n", " \n"),
        lambda text: "\n".join(line.upper() if line.startswith("#") else line for line in text.split("\n")),
        lambda text: text.replace("Verify", "VERIFY").replace("LOOP_TIMEOUT", "loop_timeout"),
        lambda text: re.sub("(?m)^#.*", lambda heading: heading[0].replace(" ", "\xa0"), text),
    ],
    ids=["clean", "CRLF", "BOM", "blank lines", "upper-case headings", "other case", "no-break spaces"],
)
def test_numbered_criteria_with_a_general_command(tmp_path, save):
    goal, checks, chosen, remarks = read(tmp_path, save(NUMBERED))

    assert goal.statement == "Import orders from JSON."
    assert commands(checks) == {
        "AC-1": ["python -m pytest tests/test_import.py"],
        "AC2": ["python -m compileall -q shop"],
        "AC3": ["make check"],
    }
    assert (chosen.timeout, chosen.budget) == (3600, 2.5)
    assert [remark.message.split()[1] for remark in remarks] == ["reason", "has"]


def test_a_table_whose_script_lies_beside_the_goal(tmp_path):
    (tmp_path / "verify.sh").write_text("true\n")

    _, checks, _, remarks = read(tmp_path, TABLE)

    assert commands(checks) == {
        "T1": ["sh ./loops/names/verify.sh pixels"],
        "T2": ["sh ./loops/names/verify.sh size"],
        "T3": ["! grep -rn 'print(' icons | grep -v cli.py"],
    }
    assert [(remark.severity, remark.message[:8]) for remark in remarks] == [("error", "No limit")]


def test_in_prose_only_what_is_called_a_command_runs(tmp_path):
    _, checks, _, remarks = read(tmp_path, PROSE)

    assert commands(checks) == {
        "AC-001": [],
        "AC-002": ["STAGE=full sh loops/names/verify.sh"],
        "AC-003": [],
        "AC4": [],
    }
    assert any(remark.line == 10 and "not measurable" in remark.message for remark in remarks)


def test_a_script_beside_the_goal_covers_criteria_that_have_no_command(tmp_path):
    (tmp_path / "verify.sh").write_text("#!/bin/bash\ntrue\n")

    assert read(tmp_path, PROSE)[1].commands == (
        "STAGE=full sh loops/names/verify.sh",
        "bash ./loops/names/verify.sh",
    )


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ("- `a` and `b` pass.", ["a", "b"]),
        ("- It works (verify: `a`, `b`).", ["a", "b"]),
        ("- It works.\n  **Verify:** `a`", ["a"]),
        ("- It works. Verify:\n  - `a`\n  - `b`", ["a", "b"]),
        ("- It works.\n\n  Verify:\n  ```\n  $ cd web\n  $ a\n  3 passed\n  ```", ["cd web && a"]),
        ("### AC1: It works\nSome words.\n\n**Verify:**\n\n```sh\na\n```", ["a"]),
        ("AC1: `a` exits 0.\nAC2: `b` must pass.", ["a", "b"]),
        ("* [x] `a` succeeds\n* [ ] ~~`b` passes~~", ["a"]),
        ("- Tests pass: `a -q`\n- The build succeeds (`b`)", ["a -q", "b"]),
        ("- `$ a` passes", ["a"]),
        ("### Background jobs\n- `a` passes", ["a"]),
        ("- The new tests pass (`tests/test_a.py`)", []),
        ("## Commands\n- Deploy: `make deploy`", []),
        ("## Validation rules\n- `email` must be set", []),
        ("## Verification\n- `a` from the top\n- `src/a.py` has no print\n- Manual: `serve`", ["a"]),
        ("- `parse.py` passes the row to `rm -rf build`.", []),
        ("- Running `deploy --prod` shows a banner.", []),
        ("- It works.\n\n> - `a` passes.", []),
        ("- It works. <!-- `a` passes. -->", []),
        ("- It works.\n  ```python\n  a()\n  ```", []),
    ],
)
def test_what_counts_as_a_command(tmp_path, criteria, expected):
    assert list(read(tmp_path, f"## Acceptance criteria\n{criteria}\n")[1].commands) == expected


def test_labelled_criteria_are_found_under_a_heading_in_any_language(tmp_path):
    assert commands(read(tmp_path, "# Цель\n\n## Что нужно\n- AC1: `a` passes\n")[1]) == {"AC1": ["a"]}


@pytest.mark.parametrize(
    ("line", "attribute", "value"),
    [
        ("USD_PER_RUN_CAP=$5", "budget", 5),
        ("- **USD_PER_RUN_CAP**: 5 (hard)", "budget", 5),
        ("- Budget: `USD_PER_RUN_CAP=5`", "budget", 5),
        ("```\nexport LOOP_TIMEOUT=1h30m # enough\n```", "timeout", 5400),
        ("- `LOOP_TIMEOUT=2` hours", "timeout", 7200),
        ("| Limit | Value |\n|--|--|\n| `LOOP_TIMEOUT` | 20m |", "timeout", 1200),
        ('EXEC_CMD="my_agent --go *"', "command", "my_agent --go *"),
        ("PIN_PATHS=a/** b.txt", "protect", ("a/**", "b.txt")),
    ],
)
def test_settings_as_people_write_them(tmp_path, line, attribute, value):
    assert getattr(read(tmp_path, f"## Limits\n\n{line}\n")[2], attribute) == value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("## Limits\n- USD_PER_RUN_CAPS=5", 2, "Did you mean USD_PER_RUN_CAP?"),
        ("", 1, "goal is empty"),
        ("## Limits\nbudget=5", 2, "Did you mean USD_PER_RUN_CAP?"),
        ("## Limits\n| Name | Value |\n|-|-|\n| LOOP_TIMEOUTS | 2h |", 4, "Did you mean LOOP_TIMEOUT?"),
        ("## Criteria\n- `orbit run other` passes.", 2, "starts a loop"),
        ("## Criteria\n- `echo 'a` passes.", 2, "unclosed quote"),
        ("## Criteria\n| What | Verify |\n|--|--|\n| It | `a | b` |", 4, "cuts this command short"),
        ("## Criteria\n" + "".join("  " * depth + "- deep\n" for depth in range(30)), 22, "nest over"),
    ],
)
def test_an_error_names_its_line_and_cause(tmp_path, text, line, cause):
    remarks = read(tmp_path, text + "\n")[3]

    assert [remark[:2] for remark in remarks if cause in remark.message] == [(line, "error")]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("## Limits\n- Budget: $5", 2, "not enforced"),
        ("## Limits\nStop after 2 hours.", 2, "not enforced"),
        ("## Notes\n```\nUSD_PER_RUN_CAP=5\n```", 3, "not read here"),
        ("---\nUSD_PER_RUN_CAP: 5\n---", 2, "not read here"),
        ("## Criteria\n- Verify: `git diff` is empty", 2, "exit status alone"),
        ("## Success\n- `a` passes", 2, "`a` is not run"),
        ("## Criteria\n- `tests/test_a.py` passes", 2, "run as a program"),
        ("## Criteria\n- `cd CHECKOUT && a` passes", 2, "names your checkout"),
    ],
)
def test_what_would_not_do_as_its_writer_expects_is_warned_of(tmp_path, text, line, cause):
    (tmp_path / ".git").mkdir()

    remarks = read(tmp_path, text.replace("CHECKOUT", str(tmp_path)) + "\n")[3]

    assert [remark[:2] for remark in remarks if cause in remark.message] == [(line, "warning")]


@pytest.mark.parametrize("title", ["Add acceptance tests", "Limit login attempts", "Validate emails"])
def test_a_title_is_not_taken_for_a_section(tmp_path, title):
    goal, checks, _, _ = read(tmp_path, f"# {title}\n## Plan\n- `one`\n## Done when\n- `a` passes\n")

    assert (goal.statement, commands(checks)) == (title, {"AC1": ["a"]})


def test_a_long_run_of_spaces_or_a_long_word_is_read(tmp_path):
    long = 300_000  # each took minutes while the time was quadratic
    text = f"## a{' ' * long}b\nMAX_ITERATIONS=5{' ' * long}x\n## Verification\n```\n{'a' * long}\nb\n```\n"
    goal = read_goal(text)

    remarks = lint(goal, checks_of(goal, tmp_path, "."), resolve({}, {}, {}, [], []).settings, tmp_path)

    assert [line.attribute for line in goal.settings] == ["max_iterations"]
    assert any("over 100 KB" in remark.message for remark in remarks)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x" * (2**20 + 1), "over 1 MB"),
        (NUMBERED.encode("utf-16"), "not UTF-8"),
        (b"USD_PER_RUN_CAP=4,50", r"goal.md:1\) is '4,50'"),
        (b"USD_PER_RUN_CAP=1\n\nUSD_PER_RUN_CAP=9", "given twice"),
    ],
    ids=["size", "encoding", "value", "twice"],
)
def test_what_cannot_be_read_is_refused(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, content)


_PIECES = [
    *NUMBERED.split("\n"),
    *TABLE.split("\n"),
    "```",
    "> ",
    "    ",
    "- ",
    "|",
    "`",
    "**Verify:**",
    "### AC1:",
    "===",
]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(_PIECES) | st.sampled_from(["\n", "\n\n"]) | st.text(max_size=8), max_size=40)
)
def test_no_text_crashes_the_reader_and_every_line_it_names_exists(tmp_path_factory, pieces):
    folder = tmp_path_factory.getbasetemp()
    text = "\n".join(pieces[::2]) + "".join(pieces[1::2])
    goal = read_goal(text)

    remarks = lint(goal, checks_of(goal, folder, "."), resolve({}, {}, {}, [], []).settings, folder)

    assert all(1 <= remark.line <= len(text.splitlines()) + 1 for remark in remarks)


_WORDS = st.lists(
    st.sampled_from([*_PIECES, "\n", "USD_PER_RUN_CAP=99", "a", " ", "<b>", "\\", "*"]), min_size=1
).map("".join)


@given(_WORDS.filter(str.strip), _WORDS.map(lambda text: " ".join(text.split())).filter(bool))
def test_what_the_user_types_stays_text(statement, command):
    goal = read_goal(render_goal(statement, [("", command)], {"LOOP_TIMEOUT": "8h"}))

    assert [entry.commands for entry in goal.entries] == [[command]]
    assert ([line.attribute for line in goal.settings], goal.general) == (["timeout"], {})


def test_a_goal_that_starts_like_html_is_still_its_statement():
    assert (
        read_goal(render_goal("<div> tags are lost", [("", "true")], {})).statement == "<div> tags are lost"
    )


@pytest.mark.parametrize(
    "tasks",
    [
        "### Task 1: Add it\n- [ ] run `git push` when done",
        "### Task 2: Verify the build\n```sh\nmake deploy\n```",
        "### Task 3: Meet the acceptance criteria\n- [ ] Verify: `git push`",
        "### Add the endpoint\n- [x] Run `make migrate` first",
    ],
)
def test_a_task_under_the_validation_commands_is_not_one_of_them(tasks):
    goal = read_goal(
        f"# Plan\n\n## Validation Commands\n- `make test`\n\n### Lint\n- [ ] `make lint`\n\n{tasks}\n"
    )

    assert (list(goal.general), goal.entries) == (["make test", "make lint"], [])
