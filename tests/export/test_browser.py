"""The walk-through in a real browser, which opens nothing but the file."""

import shutil

import pytest

import lpt
from lptviz.draw.text import printable
from lptviz.export import save_walk
from tests.corpus import SAMPLES
from tests.draw import graphs

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    path = tmp_path_factory.mktemp("walk") / "walk.html"
    save_walk(path, lpt.Rewriter(lpt.load(SAMPLES / "find-the-float-layer.json")), "lesson")
    return path


@pytest.fixture
def visit(browser):
    """Any error, dialog or request for something else fails the test."""
    troubles = []

    def open_page(path, anchor="", **options):
        page = browser.new_page(offline=True, **options)
        for event in "pageerror", "dialog", "console":
            page.on(event, lambda trouble: troubles.append(trouble))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or troubles.append(r.url))
        page.goto(path.as_uri() + anchor)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert troubles == []


def assert_at(page, anchor):
    expect(page.locator("article:visible")).to_have_id(anchor)
    expect(page.locator("nav a[aria-current]")).to_have_attribute("href", f"#{anchor}")
    assert page.evaluate("location.hash") == f"#{anchor}"


def test_keys_links_and_search(visit, lesson):
    page = visit(lesson, "#step-2")
    assert_at(page, "step-2")
    last = page.locator("article").last.get_attribute("id")
    for key, anchor in [
        ("ArrowRight", "step-3"),
        ("x", "rejection-1"),
        ("End", last),
        ("ArrowRight", last),
        ("Home", "summary"),
        ("ArrowLeft", "summary"),
    ]:
        page.keyboard.press(key)
        assert_at(page, anchor)
    page.click("#summary a:has-text('relu was rejected')")
    assert_at(page, "rejection-1")
    page.go_back()
    assert_at(page, "summary")
    page.click("#next")
    expect(page.locator("#position")).to_contain_text("step 1/")

    page.keyboard.press("/")
    page.keyboard.type("Rejects relu")
    expect(page.locator("nav a:visible")).to_have_count(1)
    page.keyboard.press("Enter")
    assert_at(page, "rejection-1")
    page.keyboard.press("Escape")
    expect(page.locator("nav a:visible")).to_have_count(page.locator("article").count())


def test_the_pictures_follow_the_theme(visit, lesson):
    page = visit(lesson, "#step-1", color_scheme="dark")
    operation = page.locator("article:visible svg text", has_text="FakeQuantize").first
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 31)")
    expect(operation).to_have_css("fill", "rgb(227, 231, 238)")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(operation).to_have_css("fill", "rgb(31, 36, 48)")


def test_nothing_is_clipped_at_any_width(visit, lesson):
    page = visit(lesson)
    clipped = """() => {
        const outside = (a, b) => a.left < b.left - 1 || a.right > b.right + 1;
        const rect = (element) => element.getBoundingClientRect();
        document.querySelectorAll("article").forEach((article) => (article.hidden = false));
        const texts = [...document.querySelectorAll("svg text")];
        const wide = [document.documentElement, document.querySelector("main")];
        return [
            ...texts.filter((text) => outside(rect(text), rect(text.ownerSVGElement))),
            ...wide.filter((element) => element.scrollWidth > element.clientWidth),
        ].map((element) => element.textContent.slice(0, 40));
    }"""
    for width in 360, 900, 1600:
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(clipped) == []


def test_names_stay_text(visit, tmp_path):
    name = "</title><script>alert(1)</script>"
    save_walk(path := tmp_path / "odd.html", lpt.Rewriter(graphs.named(graphs.ODD_NAMES)), name)
    page = visit(path)
    assert page.title().startswith(name) and page.locator("script").count() == 1
    headings = page.locator("h2").all_text_contents()
    in_pictures = page.locator("svg text").all_text_contents()
    for each in map(printable, graphs.ODD_NAMES):
        assert any(heading.endswith(f" at {each}") for heading in headings)
        assert each in in_pictures
