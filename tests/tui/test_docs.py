import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from docs import keys as keys_page
from docs import screenshots
from lptviz.tui import keys


def test_the_page_of_keys_is_current():
    assert keys_page.PAGE.read_text(encoding="utf-8") == keys_page.page(), "python -m docs.keys"


@pytest.mark.parametrize("table", [keys.DEBUGGER, keys.PAGE, keys.GALLERY])
def test_no_key_has_two_meanings_at_once(table):
    counts = Counter(key for action in table for key in action.keys.split())
    assert {key for key, count in counts.items() if count > 1} <= {"space", "backspace"}


async def test_a_screenshot_holds_the_screen_and_none_fetches_anything():
    fresh = await screenshots.take(screenshots.SHOTS["debugger"])
    assert re.search(
        r"max-pool at pool", " ".join("".join(ElementTree.fromstring(fresh).itertext()).split())
    )
    saved = [(screenshots.IMAGES / f"{name}.svg").read_text("utf-8") for name in screenshots.SHOTS]
    for picture in fresh, *saved:
        assert re.findall(r"https?:[^\"]*|url\(|@import|href", picture) == [
            "http://www.w3.org/2000/svg"
        ]
