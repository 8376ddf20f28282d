"""Imports point one way, and the report pays for no library that it does not use."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest

from tests.corpus import ROOT, SAMPLES

LAYERS = [
    "lpt.errors",
    "lpt.worker",
    "lpt.graph",
    "lpt.ops",
    "lpt.formats",
    "lpt.rules",
    "lpt.targets",
    "lpt.engine",
    "lpt.analysis",
    "lpt",
    "lptviz",
    "lptviz.draw",
    "lptviz.findings",
    "lptviz.course",
    "lptviz.export",
    "lptviz.tui",
    "lptviz.cli",
    "lptviz.__main__",
]
SOURCES = sorted(path for package in ("lpt", "lptviz") for path in (ROOT / package).rglob("*.py"))


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer(module):
    parts = module.split(".")
    name = ".".join(parts[:2])
    return LAYERS.index(name if name in LAYERS else parts[0])


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def test_imports_point_one_way():
    backwards = [
        (module_of(path), imported)
        for path in SOURCES
        for imported in imports(path)
        if imported.split(".")[0] in ("lpt", "lptviz") and layer(imported) > layer(module_of(path))
    ]
    assert backwards == []


APP_LAYERS = ["state", "panes", "pages", "screens", "commands", "keys", "app"]
"""The other modules of lptviz.tui come before these."""


def test_the_apps_imports_run_one_way():
    """Imports made for typing, or inside a function, count too."""
    paths = {module_of(path): path for path in SOURCES if module_of(path).startswith("lptviz.tui.")}
    uses = {
        module: {each for name in imports(path) for each in (name, name.rpartition(".")[0])}
        & paths.keys()
        for module, path in paths.items()
    }
    assert "lptviz.tui.keys" in uses["lptviz.tui.app"]
    graphlib.TopologicalSorter(uses).prepare()

    def rank(module):
        part = module.split(".")[2]
        return APP_LAYERS.index(part) if part in APP_LAYERS else -1

    assert [(a, b) for a in uses for b in uses[a] if rank(b) > rank(a)] == []


def test_no_private_name_is_imported():
    names = (name for path in SOURCES for name in imports(path))
    assert [name for name in names if re.search(r"\._[^_]", name)] == []


@pytest.mark.parametrize(
    ("libraries", "first_allowed"),
    [({"rich", "graphviz", "pygraphviz"}, "lptviz.draw"), ({"textual"}, "lptviz.tui")],
)
def test_the_core_knows_nothing_of_screens(libraries, first_allowed):
    for path in SOURCES:
        if layer(module_of(path)) < layer(first_allowed):
            assert not libraries & {name.split(".")[0] for name in imports(path)}, path


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["report", str(SAMPLES / "clamp.json")], "textual rich networkx graphviz onnx openvino"),
        (["--help"], "numpy lpt"),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unused):
    program = (
        "import atexit, sys; from lptviz.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); sys.exit(main())"
    )
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, capture_output=True, check=True, cwd=ROOT, text=True)
    assert "lptviz.cli" in done.stderr.split()
    assert not set(unused.split()) & set(done.stderr.split())
