"""The manual is held to the code."""

import re

import pytest

from orbit_loop.artifacts import state_env
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from tests.support.reference import DOCS, PAGES

ROOT = DOCS.parent
ALL_PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


@pytest.mark.parametrize("name", PAGES)
def test_a_reference_page_is_what_the_code_says(name):
    assert (DOCS / name).read_text() == PAGES[name](), "run: python -m tests.support.reference"


def test_every_stop_reason_and_state_field_is_explained():
    assert set(re.findall(r"(?m)^\| `([A-Z_]+)` \|", (DOCS / "stops.md").read_text())) == set(Reason)
    assert set(re.findall(r"`([A-Z_]+)`", (DOCS / "files.md").read_text())) == set(state_env.fields(State()))


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_every_link_and_named_test_exists(page):
    text = page.read_text()
    links = [page.parent / target for target in re.findall(r"\]\((?!http)([^)#]+)", text)]
    tests = [ROOT / path for path in re.findall(r"`(tests/\w+/\w+\.py)`", text)]

    assert [path for path in (*links, *tests) if not path.exists()] == []


def test_the_readme_lists_every_page():
    assert {page.name for page in ALL_PAGES[1:]} == set(
        re.findall(r"\(docs/([\w-]+\.md)\)", ALL_PAGES[0].read_text())
    )


def test_the_example_goal_meets_the_whole_contract(project):
    project.write({"goal.md": re.search(r"(?s)```markdown\n(.*?)```", (DOCS / "goals.md").read_text())[1]})

    assert project.orbit("check", "--strict", "--json")["findings"] == []
