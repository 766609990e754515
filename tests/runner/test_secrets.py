"""No secret enters a commit, the journal or a view."""

import pytest

from tests.support.project import DONE, eventually

FINISH = f"touch done.txt; {DONE}"
TOKEN = "tok-7Hq2Lw9Zr4Xc"


@pytest.fixture
def with_env(project):
    project.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n", "app.py": "MODE = 1\n"})
    (project.root / ".env").write_bytes(f"\ufeffMAIL_PASS={TOKEN}\r\nMODE=production\r\n".encode())
    return project


def everything_shown(project, result):
    """The views are made in a shell that has none of the run's variables."""
    project.orbit("report", "loop", "-o", str(project.outside / "report.html"))
    commands = (["status"], ["logs"], ["diff"], ["status", "--json"])
    stored = [*project.root.glob(".orbit/loop/*"), *project.root.glob(".git/orbit/loop/*")]
    stored += [*project.home.rglob("*.log"), *project.home.rglob("*.err"), project.outside / "report.html"]
    return "\n".join(
        [
            result.err,
            *(project.orbit(*command).out for command in commands),
            project.git("log", "--all", "--patch", "--text"),
            *(path.read_text(errors="replace") for path in stored if path.exists()),
        ]
    )


def test_an_included_file_is_never_committed_even_while_git_does_not_ignore_it(with_env):
    (with_env.root / ".env").write_text("MODE=plain\n")

    result = with_env.run("echo x > .gitignore", f"echo .env > .gitignore; {FINISH}")

    assert result["status"] == "DONE"
    assert with_env.git("log", "--all", "--format=%h", "--", ".env") == ""


@pytest.mark.parametrize(
    ("leak", "path", "name"),
    [
        ("env > debug.txt", "debug.txt", "API_TOKEN"),
        ("""echo "KEY = '$API_TOKEN'" >> app.py""", "app.py", "API_TOKEN"),
        ("cp .env settings.txt", "settings.txt", "MAIL_PASS"),
        ("env | grep --color=always -e 5Fn > colored.txt", "colored.txt", "API_TOKEN"),
        ("echo $API_TOKEN | base64 > secret.yaml", "secret.yaml", "API_TOKEN"),
        ("echo $API_TOKEN | iconv -t UTF-16 > wide.txt", "wide.txt", "API_TOKEN"),
        ("iconv -f UTF-8 -t UTF-32BE .env > wide.txt", "wide.txt", "MAIL_PASS"),
        ("ln -s $API_TOKEN link", "link", "API_TOKEN"),
        ("touch log-$API_TOKEN", "log-[secret]", "API_TOKEN"),
    ],
)
def test_a_file_with_a_secret_is_set_aside_and_the_agent_is_told_its_name(with_env, leak, path, name):
    result = with_env.run(f"{leak}; {FINISH}", DONE, env={"API_TOKEN": "key-5Fn8Tb3Yv6"})

    assert (result["status"], with_env.calls) == ("DONE", [1, 2]), result
    assert f"{path} was kept out of the commit: it holds a secret, the value of {name}." in with_env.prompt(2)
    assert f"`{path}` is not in the commit" in with_env.loop_file("done.md")
    assert with_env.git("diff", "--name-only", "main", "orbit/loop") == "done.txt"
    shown = everything_shown(with_env, result)
    assert TOKEN not in shown and "8Tb3Yv6" not in shown


@pytest.mark.parametrize(
    "leak",
    [
        "cat .env",
        "echo $DATABASE_URL",
        "echo $DB_PASS",
        "echo $WHATEVER",
        "echo $DB_PASS | grep --color=always -e rrec",
        """python -c 'import json, os; print(json.dumps(os.environ["DB_PASS"]))'""",
    ],
)
def test_what_the_agent_or_a_check_prints_is_masked(with_env, leak):
    variables = {
        "DATABASE_URL": "postgres://app:url-staple@db/app",
        "DB_PASS": 'correct "staple"',
        "WHATEVER": "Zx8Qp2Lm9Rt4staple7N",
    }
    agent = f'{leak}; {leak} >&2; {FINISH}; echo "NEXUS_LOOP_SUMMARY: $({leak} | head -1)"'

    result = with_env.run(agent, check=f"{leak}; test -f done.txt", env=variables)

    shown = everything_shown(with_env, result)
    assert result["status"] == "DONE" and "[secret]" in with_env.git("log", "orbit/loop")
    assert TOKEN not in shown and "staple" not in shown


def test_ordinary_values_and_those_of_the_base_commit_hold_nothing_up(with_env):
    with_env.commit({"compose.yaml": "DB_PASSWORD: dev-only-password\n"})
    variables = {"POSTGRES_PASSWORD": "postgres", "API_URL": "https://api.example.com/v1"}
    variables["DB_PASSWORD"] = "dev-only-password"
    work = "echo $PWD $POSTGRES_PASSWORD $API_URL $DB_PASSWORD production > notes.txt"

    result = with_env.run(f"{work}; {FINISH}", env=variables)

    assert (result["status"], with_env.calls) == ("DONE", [1])
    assert "dev-only-password" in with_env.on_branch("notes.txt")


def test_a_resume_from_another_shell_knows_the_secrets_of_the_run_that_was_killed(project):
    leak = '[ "$API_TOKEN" ] && { env | tee debug.txt; touch "$OUTSIDE/leaked"; sleep 600; }'
    with project.start(*project.arguments(f"{leak}; {FINISH}"), env={"API_TOKEN": TOKEN}) as orbit:
        eventually((project.outside / "leaked").exists)
        orbit.kill()

    result = project.resume()

    assert (result["status"], project.on_branch()) == ("DONE", ["done.txt", "readme.txt"])
    assert TOKEN not in everything_shown(project, result)


def test_the_users_uncommitted_file_with_a_secret_stays_out_of_the_first_commit(project):
    project.write({"notes.txt": f"use {TOKEN}\n"})

    result = project.run(FINISH, env={"API_TOKEN": TOKEN})

    assert "notes.txt is left out of the loop: it holds a secret" in result.err
    assert TOKEN not in everything_shown(project, result)


def test_a_check_with_a_secret_in_it_is_refused_with_the_fix(project):
    result = project.run(FINISH, check=f"echo {TOKEN}; test -f done.txt", env={"API_TOKEN": TOKEN})

    assert (result.code, "$API_TOKEN" in result.err, TOKEN in result.err) == (2, True, False)


def test_a_draft_is_not_given_the_notification_url(project):
    engine = 'env > "$OUTSIDE/env"; echo 0 >> $ORBIT_COST_FILE'

    project.orbit("init", "-g", "Work", "--draft", "--exec", engine, env={"ORBIT_NOTIFY": "ntfy://topic"})

    given = (project.outside / "env").read_text()
    assert "HOME=" in given and "ORBIT_NOTIFY" not in given
