"""The dashboard and the report in headless Chromium."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.values import Finding
from tests.support.dashboard import MARKUP, append, dashboard, hostile_loop, iteration, long_loop
from tests.support.project import DONE, REJECT, eventually

pytestmark = pytest.mark.real

# Or Chromium calls home by itself.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 375, "height": 740}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Put chromium on PATH."
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as it,
    ):
        yield it


@pytest.fixture
def page(browser):
    """It fails its test on a console error, a dialog, or a request that leaves loopback."""
    problems, requests = [], []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert problems == []
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "file:", "data:"))] == []


@pytest.fixture
def visit(page, project):
    def open_loop():
        ui = stack.enter_context(dashboard(project))
        page.goto(ui.address)
        page.get_by_role("link", name="loop", exact=True).click()
        expect(page.locator("h1")).to_have_text("loop")

    with ExitStack() as stack:
        yield open_loop
        page.goto("about:blank")  # before its server goes


@pytest.mark.parametrize(("scheme", "background"), [("light", "246, 246, 243"), ("dark", "18, 20, 24")])
def test_both_views_are_styled_inert_and_fit_a_phone(project, page, visit, scheme, background):
    hostile_loop(project)
    report = project.outside / "report.html"
    assert project.orbit("report", "-o", str(report)).code == 0
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(PHONE)

    for show in (visit, lambda: page.goto(report.as_uri())):
        show()
        page.locator("#iteration-1 > summary").click()

        expect(page.locator("#iteration-1 .added")).to_contain_text(MARKUP)
        expect(page.locator("#summary")).to_contain_text(MARKUP)
        expect(page.locator("body img, body script")).to_have_count(0)
        expect(page.locator("body")).to_have_css("background-color", f"rgb({background})")
        expect(page.get_by_role("img", name="Spend by iteration")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_an_update_keeps_what_is_typed_and_opened(project, page, visit):
    commits = long_loop(project)
    visit()
    page.locator("#iteration-951 > summary").click()  # the last of its page, until the next one starts
    page.locator("#iteration-1000 > summary").click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#iteration-1000 .pager")).to_contain_text("Page 2 of")
    advice = page.get_by_label("Advice")
    advice.fill("Half a thought")

    finding = Finding(Reason.GOAL_DRIFT, "The goal changed", "goal")
    append(project, *iteration(1001, commits[0]), ev.Stopped(finding.reason, finding.detail, finding))

    expect(page.locator(".timeline > details").first).to_have_id("iteration-1001")
    expect(page.locator("#summary")).to_contain_text("The goal changed")
    expect(advice).to_have_value("Half a thought")
    expect(advice).to_be_focused()
    expect(page.locator("#iteration-1000 .pager")).to_contain_text("Page 2 of")
    expect(page.locator("#iteration-951 .diff")).to_be_visible()


def test_a_new_finding_has_to_be_confirmed_afresh(project, page, visit):
    project.run(f"echo $ORBIT_ITERATION > done.txt; {DONE}", critic=REJECT)
    visit()
    accept = page.get_by_role("button", name="Accept this finding")
    page.get_by_text("Approve…").click()
    expect(accept).to_be_visible()

    finding = Finding(Reason.GOAL_DRIFT, "The goal changed", "goal")
    append(project, ev.Stopped(finding.reason, finding.detail, finding))
    expect(page.locator("#summary")).to_contain_text("The goal changed")
    expect(accept).to_be_hidden()
    page.get_by_text("Approve…").click()
    accept.click()

    expect(page.locator("#answer")).to_have_text("Approved GOAL_DRIFT.")
    assert [event.finding for event in project.events(ev.Approved)] == [finding]


def test_the_buttons_steer_and_stop_a_running_loop(project, page, visit):
    with project.start(*project.arguments("sleep 600")) as run:
        eventually(lambda: project.calls)
        visit()
        page.get_by_label("Advice").fill("Read the docs")
        page.get_by_role("button", name="Steer").click()
        expect(page.get_by_label("Advice")).to_have_value("")
        page.get_by_role("button", name="Stop now").click()
        run.communicate(timeout=120)

    expect(page.locator(".title .badge")).to_have_text("STOPPED")
    assert [event.text for event in project.events(ev.Steered)] == ["Read the docs"]
