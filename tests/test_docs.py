"""The manual's commands and examples run, and print what it says that they do."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.corpus import ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    found = FENCED.findall(page.read_text("utf-8"))
    return [(kind, text) for kind, text in found if kind in ("console", "python") or is_file(text)]


def is_file(text):
    return text.startswith("# file: ")


def fits(shown, printed):
    """`...` stands for any text, and lines may be wrapped anywhere."""
    parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


def test_what_fits():
    assert fits("a b\n...\nz", "a\n  b\nc\nz\n")
    assert not fits("a b\n...\nz", "a b\nz\nmore")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_a_page_runs(page, lptviz, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for kind, text in blocks(page):
        if is_file(text):
            Path(text.split()[2]).write_text(text, "utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), namespace)
        else:
            for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = session.partition("\n")
                program, *arguments = shlex.split(command, comments=True)
                assert program == "lptviz"
                if "compare" in arguments and not find_spec("openvino"):
                    continue
                status, out, err = lptviz(*arguments)
                assert fits(shown, out + err) if shown else status == 0, f"{command}\n{out}{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text("utf-8")))
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_rule_reference_is_current(lptviz):
    assert (ROOT / "docs" / "rules.md").read_text("utf-8") == lptviz("rules", "--markdown").out
