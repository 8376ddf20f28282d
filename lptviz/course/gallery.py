"""The samples that ship with lptviz, in the order of the course."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from lpt import ModelError, load
from lpt.formats.spelling import unknown

_FILES = (
    "fake-quantize.json",
    "max-pool.json",
    "max-pool-rejected.json",
    "clamp.json",
    "clamp-rejected.json",
    "reshape.json",
    "reshape-rejected.json",
    "mat-mul.json",
    "mat-mul-rejected.json",
    "convolution.json",
    "residual-add.json",
    "concat.json",
    "mul-add.json",
    "mul-add-rejected.json",
    "small-network.xml",
    "find-the-float-layer.json",
    "pad.json",
    "shared-step.json",
    "two-runtimes.json",
    "no-rule.json",
)


class Sample(NamedTuple):
    name: str
    title: str
    description: str
    path: Path


def samples() -> list[Sample]:
    return [_read(file) for file in _FILES]


def find_sample(name: str) -> Sample:
    files = {Path(file).stem: file for file in _FILES}
    if file := files.get(name.lower().removesuffix(".json").removesuffix(".xml")):
        return _read(file)
    raise ModelError(f"{unknown('sample', name, files)} (lptviz demo lists them all)")


def _read(file: str) -> Sample:
    # A wheel holds the folder inside the package, and a checkout beside it.
    package = Path(__file__).parents[1]
    folder = package / "samples" if (package / "samples").is_dir() else package.parent / "samples"
    path = folder / file
    info = load(path).info
    return Sample(path.stem, info["title"], info["description"], path)
