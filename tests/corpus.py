"""Where the tests find real models. Those that are absent make their tests skip."""

import json
import os
from pathlib import Path

import pytest

OPENVINO_TARGETS = ("openvino", "openvino-2020", "ideal")
"""Those that take any graph, and not only ONNX's operations."""
ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
SHARED = ROOT.parent / "shared"
BUILT = Path(os.environ.get("LPTVIZ_CORPUS", ROOT / "build" / "corpus"))
FOLDERS = [
    SHARED / "models" / "public",
    SHARED / "models" / "public" / "no-weights",
    SHARED / "models" / "troubled",
    BUILT,
]


def model(name):
    for folder in FOLDERS:
        if (folder / name).is_file():
            return folder / name
    pytest.skip(f"{name} is not in the corpus here")


def case(name):
    """A small stand-in for a reported fault, such as `exporters/einsum.onnx`."""
    if not (SHARED / "cases" / name).is_file():
        pytest.skip(f"{name} is not here")
    return SHARED / "cases" / name


def names(*suffixes):
    """The models that are present, by file name."""
    suffixes = suffixes or (".xml", ".onnx")
    files = (path for folder in FOLDERS for path in folder.glob("*"))
    return sorted(path.name for path in files if path.suffix in suffixes)


def recorded_verdicts():
    path = SHARED / "models" / "verdicts.json"
    return json.loads(path.read_bytes()) if path.is_file() else {}
