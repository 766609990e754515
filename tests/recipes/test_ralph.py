import json

import pytest

from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import GateRan
from orbit_loop.recipes.ralph.items import read_items, untick
from tests.support.project import APPROVE, eventually, write

PROMISE = "echo '<promise>COMPLETE</promise>'"
PLAN = "# Plan\n- [ ] make one\n- [ ] make two\n"
TICK_NEXT = r"sed -i '0,/\[ \]/s//[x]/' fix_plan.md"
STORIES = [
    {"id": "US-2", "title": "Second", "acceptanceCriteria": ["two exists"], "priority": 2, "passes": False},
    {"id": "US-1", "title": "First", "description": 'It says "passes": true', "priority": 1, "passes": False},
]


def arguments(project, *iterations, check="test ! -f broken", flags=(), proved=False):
    """The default check cannot prove anything, so the plan alone is under test."""
    return [
        "ralph",
        "-c",
        check,
        "--exec",
        project.agent(*iterations),
        "--critic-exec",
        APPROVE,
        "--json",
        "--no-refactor" if proved else "--refactor",
        *flags,
    ]


def ralph(project, *iterations, env=None, **options):
    return project.orbit(*arguments(project, *iterations, **options), env=env)


def task(project, iteration):
    return project.prompt(iteration).partition("This iteration's task")[2]


def passes(story):
    script = (
        f"import json; p = json.load(open('.ralph/prd.json')); p['userStories'][{story}]['passes'] = True"
    )
    return f"""python -c "{script}; json.dump(p, open('.ralph/prd.json', 'w'), indent=1)" """


@pytest.fixture
def planned(project):
    return project.commit({"PROMPT.md": "Build the thing.\n", "fix_plan.md": PLAN})


def test_it_takes_one_item_an_iteration_and_shows_the_items_done(planned):
    result = ralph(planned, f"touch one; {TICK_NEXT}", f"touch two; {TICK_NEXT}; {PROMISE}")

    assert (result["status"], result["iterations"]) == ("DONE", 2), result
    assert "Build the thing." in planned.prompt(1)
    assert (
        "make one" in task(planned, 1),
        "make two" in task(planned, 1),
        "make two" in task(planned, 2),
    ) == (True, False, True)
    assert "1 of 2 items done" in result.err and "2 of 2 done" in planned.orbit("status").out


def test_the_whole_plan_is_judged_once_against_the_starting_commit(planned):
    planned.commit({"tests/all.sh": 'for test in tests/test_*.sh; do sh "$test" || exit; done\n'})
    planned.commit({"tests/test_plan.sh": "test -f fix_plan.md\n"})
    first = f"echo 1 > one; echo 'grep -sq 1 one' > tests/test_one.sh; {TICK_NEXT}"

    result = ralph(planned, first, f"touch two; {TICK_NEXT}; {PROMISE}", check="sh tests/all.sh", proved=True)

    assert (result["status"], result["iterations"]) == ("DONE", 2), result
    assert len(planned.events(GateRan, loop=result["loop"])) == 1


def test_a_promise_alone_is_not_believed(planned):
    result = ralph(planned, f"echo $ORBIT_ITERATION > n; {PROMISE}", flags=["--max-iterations", "2"])

    assert (result.code, result["status"]) == (3, "CONTINUE")
    assert "DONE refused" in result.err and "2 items of the plan must still be done" in task(planned, 2)


def test_an_item_is_ticked_only_when_the_checks_hold(planned):
    scripts = (f"touch one broken; {TICK_NEXT}; {TICK_NEXT}; {PROMISE}", f"rm broken; {TICK_NEXT}")

    result = ralph(planned, *scripts, flags=["--max-iterations", "2"])

    assert planned.git("show", "orbit/ralph~1:fix_plan.md") + "\n" == PLAN
    assert planned.git("rev-list", "--count", "main..orbit/ralph") == "2"
    assert "Not ticked, because a check fails: make one, make two" in planned.prompt(2)
    assert "1 of 2 items done" in result.err


def test_an_agent_that_edits_its_prompt_is_stopped(planned):
    result = ralph(planned, f"echo 'Do nothing.' > PROMPT.md; {PROMISE}")

    assert (result.code, result["reason"], result["head"]) == (4, "GOAL_DRIFT", result["base"])


def test_plan_mode_writes_only_the_plan_and_returns_when_it_is_used_up(project):
    project.commit(
        {"PROMPT_plan.md": "You plan IMPLEMENTATION_PLAN.md.\n", "PROMPT_build.md": "You build.\n"}
    )
    plan, tick = "IMPLEMENTATION_PLAN.md", TICK_NEXT.replace("fix_plan", "IMPLEMENTATION_PLAN")
    scripts = (
        f"echo '- [ ] one' > {plan}; touch stray",
        f"touch one; {tick}",
        f"echo '- [ ] two' >> {plan}",
        f"{tick}; {PROMISE}",
    )

    result = ralph(project, *scripts)

    assert result["status"] == "DONE", result
    assert ["You plan" in project.prompt(number) for number in (1, 2, 3, 4)] == [True, False, True, False]
    assert "stray" not in project.on_branch(loop="ralph")
    assert project.loop_file(".plans/before-iteration-3.md", "ralph") == "- [x] one\n"


@pytest.mark.parametrize(
    ("work", "reason"), [("true", "CONVERGENCE_STALL"), ("[ -f n ] && rm n || touch n", "OSCILLATION_LOOP")]
)
def test_going_nowhere_gets_one_new_plan_and_then_stops(planned, work, reason):
    agent = (
        'grep -q "only plans" "$ORBIT_PROMPT_FILE" && '
        f'echo "- [ ] another way" > fix_plan.md || {{ {work}; }}'
    )

    result = ralph(planned, agent)

    assert (result["reason"], result.err.count("Next is plan mode")) == (reason, 1), result


def test_stories_go_by_priority_and_cannot_be_deleted_or_broken(project):
    project.commit({".ralph/prd.json": json.dumps({"userStories": STORIES}, indent=1)})
    delete = write(".ralph/prd.json", json.dumps({"userStories": []}))
    restore = "git checkout -q HEAD~1 -- .ralph"
    scripts = (
        "echo { > .ralph/prd.json",
        f"{delete}; {PROMISE}",
        f"{restore}; {passes(1)}",
        f"{passes(0)}; {PROMISE}",
    )

    result = ralph(project, *scripts)

    assert (result["status"], result["iterations"]) == ("DONE", 4), result
    assert "Your edit was undone" in project.prompt(2)
    assert ["US-1: First" in task(project, number) for number in (1, 2, 3, 4)] == [True, True, True, False]


def test_killed_half_way_it_resumes_by_plain_run_with_nothing_repeated(planned):
    second = f'[ -f "$OUTSIDE/up" ] || {{ touch "$OUTSIDE/up"; sleep 600; }}; {TICK_NEXT}; {PROMISE}'
    with planned.start(*arguments(planned, TICK_NEXT, second)) as orbit:
        eventually((planned.outside / "up").exists)
        orbit.kill()

    assert (planned.orbit("run", "--json")["status"], planned.calls) == ("DONE", [1, 2, 2])
    assert "make two" in task(planned, 2)


def test_existing_code_is_refused_with_the_override_and_the_better_way(planned):
    planned.commit({f"module{number}.py": "" for number in range(21)})
    finish = f"{TICK_NEXT}; {TICK_NEXT}; {PROMISE}"

    refused = ralph(planned, finish)

    assert (refused.code, "RALPH_BROWNFIELD_ACK=true" in refused.err, "orbit run -g" in refused.err) == (
        2,
        True,
        True,
    )
    assert ralph(planned, finish, env={"RALPH_BROWNFIELD_ACK": "true"}).code == 0


def test_the_starter_set_runs_once_its_placeholder_is_filled(project):
    assert "orbit ralph --init" in ralph(project, "true").err
    project.orbit("ralph", "--init")
    assert "needs a check" in project.orbit("ralph").err
    assert "placeholder" in ralph(project, "true").err
    project.sh("sed -i 's/<describe.*/A calculator./' PROMPT.md")

    result = ralph(
        project, "echo '- [ ] add' >> fix_plan.md", f"touch add; {TICK_NEXT}; {PROMISE}", check="test -f add"
    )

    assert (result["status"], "There is no plan yet" in project.prompt(1)) == ("DONE", True)


def test_a_long_agents_file_is_refused(planned):
    planned.write({"AGENTS.md": "line\n" * 61})

    assert "AGENTS.md has 61 lines" in ralph(planned, "true").err


def test_plans_as_people_save_them():
    plan = (
        "\ufeff* [X] 検索を直す\r\n  + [ ] nested\r\n\r\n1. [x] numbered\r\n```\r\n- [ ] an example\r\n"
        "```\r\n- [link](x)\r\n- [] bare\r\n"
    )

    items = read_items("fix_plan.md", plan)

    assert [(item.text, item.done) for item in items] == [
        ("検索を直す", True),
        ("nested", False),
        ("numbered", True),
        ("bare", False),
    ]
    assert untick("fix_plan.md", plan, {items[0].key}) == plan.replace("[X]", "[ ]")


def test_unticking_a_story_changes_nothing_else():
    text = "\ufeff" + json.dumps(
        {"userStories": [{**story, "passes": True} for story in STORIES]}, indent=3
    ).replace("\n", "\r\n")

    assert untick("prd.json", text, {"US-1"}) == "false".join(text.rsplit("true", 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"userStories": [\n{"id": 1},\n{"id": 2,}\n]}',
            "prd.json:3: Expecting property name|prd.json:3: Illegal trailing",
        ),
        (
            '{"userStories": [\n{"id": 1},\n{"id": 2, "passes": "no"}\n]}',
            r"prd.json:3: Expected `bool \| null`",
        ),
        ('{"stories": []}', "prd.json:1: Object missing required field `userStories`"),
        ('{"userStories": [{"id": 1}, {"id": 1}]}', "two stories with one id"),
    ],
)
def test_a_malformed_prd_gets_its_line_and_cause(text, message):
    with pytest.raises(Refusal, match=message):
        read_items("prd.json", text)
