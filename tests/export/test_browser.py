"""The walk-through in a real browser, which opens nothing but the file."""

import shutil

import pytest

import lpt
from lptviz.draw.text import printable
from lptviz.export import save_walk
from tests.corpus import SAMPLES
from tests.draw import graphs
from tests.graphs import convolution, graph, parameter, quantizer
from tests.hazards.cases import CASES

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}
SHOW_ALL = "document.body.classList.remove('paged')"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


def saved(folders, model):
    save_walk(path := folders.mktemp("walk") / "walk.html", lpt.Rewriter(model), "model")
    return path


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    return saved(tmp_path_factory, lpt.load(SAMPLES / "find-the-float-layer.json"))


@pytest.fixture(scope="module")
def concat(tmp_path_factory):
    return saved(tmp_path_factory, lpt.load(SAMPLES / "concat.json"))


@pytest.fixture(scope="module")
def hazardous(tmp_path_factory):
    case = next(each for each in CASES.values() if each.code == "misaligned")
    return saved(tmp_path_factory, case.build()[0])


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
    expect(page.locator("#position")).to_have_text("Step 1 of 6")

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


def test_text_stays_in_its_box_in_any_font_and_the_page_in_any_width(visit, lesson):
    page = visit(lesson)
    page.evaluate(SHOW_ALL)
    spilt = """() => {
        const outside = (a, b) => a.left < b.left - 1 || a.right > b.right + 1;
        const rect = (element) => element.getBoundingClientRect();
        const frame = (text) => text.parentNode.querySelector("rect") ?? text.ownerSVGElement;
        const texts = [...document.querySelectorAll("svg text")];
        const wide = [document.documentElement, document.querySelector("main")];
        return [
            ...texts.filter((text) => outside(rect(text), rect(frame(text)))),
            ...wide.filter((element) => element.scrollWidth > element.clientWidth),
        ].map((element) => element.textContent.slice(0, 40));
    }"""
    for width, font in (360, "serif"), (900, "DejaVu Sans, Verdana"), (1600, "Helvetica"):
        page.add_style_tag(content=f"svg text {{ font-family: {font} }}")
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(spilt) == []


def test_the_keys_scroll_a_step(visit, lesson):
    page = visit(lesson, viewport={"width": 1280, "height": 400})
    for step, key in enumerate(["Space", "PageDown", "ArrowDown"], 1):
        page.click("#next") if step == 1 else page.keyboard.press("ArrowRight")
        page.keyboard.press(key)
        expect(page.locator("main")).not_to_have_js_property("scrollTop", 0)
        assert_at(page, f"step-{step}")


def test_back_goes_to_the_step_before_and_the_summary_keeps_its_place(visit, lesson):
    page = visit(lesson, "#summary", viewport=LAPTOP)
    page.evaluate("document.querySelector('main').scrollTop = 300")
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    for anchor, scrolled in ("step-1", 0), ("summary", 300):
        page.go_back()
        assert_at(page, anchor)
        expect(page.locator("main")).to_have_js_property("scrollTop", scrolled)


def test_a_search_puts_the_node_itself_first_and_says_why_each_matched(visit, tmp_path_factory):
    nodes, last = [parameter()], "x"
    for name in "conv30", "conv31", "conv3", "other":
        nodes += [quantizer(f"fq{len(nodes)}", last), convolution(name, f"fq{len(nodes)}")]
        last = name
    page = visit(saved(tmp_path_factory, graph(*nodes)))
    page.fill("#search", "Conv3")
    found = page.locator("nav a").evaluate_all("all => all.map((a) => [a.title, a.dataset.reason])")
    assert found[0] == ["conv3", "at this node"] and len(found) > 1
    assert all("conv3" in reason or "node" in reason for _, reason in found)
    assert not {"conv30", "conv31"} & {node for node, _ in found}
    assert page.evaluate("getComputedStyle(listed[0].link, '::after').content") == '"at this node"'


def test_a_hazard_heads_the_summary_and_leads_to_its_step(visit, hazardous):
    page = visit(hazardous, viewport=LAPTOP)
    expect(page.locator(".is-headline")).to_contain_text("but the result is wrong")
    hazards = page.locator("#summary .is-bad")
    expect(hazards).to_be_in_viewport(ratio=1)
    expect(hazards).to_contain_text("the runtime will compute a wrong result here")
    expect(hazards.get_by_text("quantize the activations as u8")).to_have_count(1)
    expect(page.locator("#summary .good")).to_have_count(0)
    hazards.locator("a").first.click()
    expect(page.locator("article:visible aside > :first-child")).to_contain_text("misaligned")


def test_paper_gets_every_step_on_white(visit, lesson):
    page = visit(lesson, "#step-2")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 31)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("article:visible")).to_have_count(8)
    assert page.pdf().count(b"/Type /Page\n") > 3


def test_a_laptop_shows_the_picture_and_the_result_whole(visit, concat):
    page = visit(concat, viewport=LAPTOP)
    for height in 720, 560:
        page.set_viewport_size(LAPTOP | {"height": height})
        page.keyboard.press("Home")
        for _ in range(4):
            page.keyboard.press("ArrowRight")
            for part in "figure", ".finding >> nth=0":
                expect(page.locator(f".current {part}")).to_be_in_viewport(ratio=0.99)


def test_a_phone_gets_one_legible_column(visit, concat):
    page = visit(concat, "#step-3", viewport=PHONE)
    before, after = (each.bounding_box() for each in page.locator(".current .sides > div").all())
    assert before["y"] + before["height"] <= after["y"]
    assert page.locator("main").bounding_box()["height"] > 0.9 * PHONE["height"]
    sizes = "all => all.map((t) => parseFloat(getComputedStyle(t).fontSize) * t.getScreenCTM().a)"
    smallest = min(page.locator(".current svg text").evaluate_all(sizes))
    assert smallest >= 9.99
    page.click(".current svg >> nth=0")
    assert min(page.locator("#enlarged svg text").evaluate_all(sizes)) > 15 > smallest
    page.click("#enlarged button")
    page.click("#menu")
    page.click("nav a:has-text('Summary')")
    expect(page.locator("nav")).to_be_hidden()
    lines = "cell => cell.getClientRects().length"
    assert page.locator("td b", has_text="decompose").evaluate(lines) == 1


def test_a_rejection_has_its_own_number_and_its_condition_is_no_fact(visit, lesson):
    page = visit(lesson, "#rejection-1")
    expect(page.locator("#position")).to_have_text("Rejection 1 of 1")
    expect(page.locator(".current .checks .bad")).to_contain_text("needs: no zero point")


def test_links_and_addresses_answer_and_the_theme_is_kept(visit, lesson):
    page = visit(lesson, "#step-99", color_scheme="light")
    expect(page.locator("#notice")).to_contain_text("no #step-99")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 31)")
    page.click("#summary summary")
    page.click("td a:text('conv1')")
    expect(page.locator(".current h2")).to_have_text("convolution at conv1")
    page.click(".current .copy")
    expect(page.locator("#notice")).to_contain_text("link to #step-2")


def test_a_layer_that_no_rule_looked_at_leads_to_its_cause(visit, tmp_path_factory):
    nodes = parameter(), quantizer("fq", "x"), convolution("a", "fq"), convolution("b", "a")
    page = visit(saved(tmp_path_factory, graph(*nodes)))
    page.click("#summary summary")
    page.click("td a:text-is('b')")
    expect(page.locator("li:target")).to_contain_text("no-quantizer")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(visit, lesson, theme):
    page = visit(lesson, color_scheme=theme)
    page.evaluate(SHOW_ALL)
    faint = """() => {
        const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
        const light = (colour) => {
            pen.fillStyle = colour;
            pen.fillRect(0, 0, 1, 1);
            const linear = (c) => (c < 11 ? c / 3295 : ((c / 255 + 0.055) / 1.055) ** 2.4);
            const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(linear);
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const behind = (element) => {
            const box = element.matches("text") && element.parentNode.querySelector("rect");
            const own = getComputedStyle(box || element)[box ? "fill" : "backgroundColor"];
            return own === "rgba(0, 0, 0, 0)" ? behind(element.parentNode) : own;
        };
        return [...document.body.querySelectorAll(":not(script)")].filter((element) => {
            if (![...element.childNodes].some((node) => node.data?.trim())) return false;
            const ink = getComputedStyle(element)[element.matches("text") ? "fill" : "color"];
            const ratio = light(ink) / light(behind(element));
            return Math.max(ratio, 1 / ratio) < 4.5;
        }).map((element) => element.outerHTML.slice(0, 80));
    }"""
    assert page.evaluate(faint) == []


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
