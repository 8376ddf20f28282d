"""Runs the benchmarks, and prints their tables or writes them into the page on speed."""

from __future__ import annotations

import argparse
import importlib
import tempfile
from pathlib import Path

from benchmarks.setting import Setting

BENCHMARKS = ("verdicts", "sessions", "app", "scaling", "weights", "commands", "fixes", "accuracy")
PAGE = Path(__file__).parent.parent / "docs" / "speed.md"


def with_figures(page: str, name: str, figures: str) -> str:
    """The page with `figures` in place of what stands between one benchmark's two markers."""
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    (before, _), (_, after) = page.split(start), page.split(end)
    return f"{before}{start}\n\n{figures}\n\n{end}{after}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of .xml and .onnx models")
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="repeatable")
    parser.add_argument("--runs", type=int, default=5, help="how many runs give each median")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/speed.md")
    arguments = parser.parse_args()
    files = sorted(path for folder in arguments.folders for path in folder.iterdir())
    models = {path.name: path for path in files if path.suffix in (".xml", ".onnx")}
    for name in arguments.only or BENCHMARKS:
        benchmark = importlib.import_module(f"benchmarks.{name}")
        with tempfile.TemporaryDirectory() as scratch:
            figures = benchmark.measure(Setting(models, Path(scratch), arguments.runs))
        print(f"{benchmark.__doc__}\n\n{figures}\n", flush=True)
        if arguments.write:
            PAGE.write_text(with_figures(PAGE.read_text("utf-8"), name, figures), "utf-8")


if __name__ == "__main__":
    main()
