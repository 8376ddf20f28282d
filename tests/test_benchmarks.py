"""The page on speed has a place for each benchmark, and writing one spoils no other."""

import pytest

from benchmarks.__main__ import BENCHMARKS, PAGE, with_figures


@pytest.mark.parametrize("name", BENCHMARKS)
def test_figures_replace_only_their_own(name):
    page = PAGE.read_text(encoding="utf-8")
    emptied = with_figures(page, name, "")
    filled = with_figures(emptied, name, r"| a \1 table |")
    assert filled.count(r"| a \1 table |") == 1
    assert with_figures(filled, name, "") == emptied
    assert [line for line in filled.splitlines() if line.startswith(("#", "<!--"))] == [
        line for line in page.splitlines() if line.startswith(("#", "<!--"))
    ]
