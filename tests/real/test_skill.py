import pytest

pytestmark = pytest.mark.real


def test_the_skill_works_inside_the_real_cli(project, serve, engine):
    model = serve(engine)
    project.orbit("init", "--skill")

    project.sh(
        {"claude": "claude -p '/orbit fix it'", "codex": "codex exec '$orbit fix it'"}[engine]
        + " < /dev/null"
    )

    assert "--budget 5 --detach" in model.requests[0].text
