"""The graph as OpenVINO has it after one of its passes, in one line for each node."""

import os
import re
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np

from lpt.formats.packing import unpack
from lpt.graph.text import format_array
from lpt.targets.openvino.installed import OpenVINO
from lpt.targets.runtime import RuntimeFailure

BEFORE_AND_AFTER_LPT = "ConvertSubtractConstant,::LowPrecision"
SHOWN_ATTRS = ("levels", "transpose_a", "transpose_b", "axis", "min", "max", "pad_mode", "mode")


def trace(model, passes=BEFORE_AND_AFTER_LPT):
    """Lines for each pass whose name contains one of the comma-separated `passes`."""
    model = Path(model).absolute()
    with TemporaryDirectory() as folder:
        with (
            chdir(folder),
            patch.dict(os.environ, OV_ENABLE_SERIALIZE_TRACING=passes),
            OpenVINO() as openvino,
            suppress(RuntimeFailure),
        ):
            openvino.layers(model)
        for path in sorted(Path(folder).glob("*.xml"), key=os.path.getmtime):
            yield f"OpenVINO after {re.split('::|_', path.stem)[-1]}:"
            yield from _lines(path)


def _lines(path):
    """`lpt` cannot read these files, in which operations mix types."""
    net = ElementTree.parse(path).getroot()
    weights = path.with_suffix(".bin").read_bytes()
    sources = {}
    for edge in net.iter("edge"):
        ports = sources.setdefault(edge.get("to-layer"), {})
        ports[int(edge.get("to-port"))] = edge.get("from-layer")
    labels = {}
    for layer in net.iter("layer"):
        key, op, data = layer.get("id"), layer.get("type"), layer.find("data")
        attrs = {} if data is None else data.attrib
        port = layer.find("output/port")
        shape = () if port is None else tuple(int(dim.text) for dim in port.iter("dim"))
        if op == "Const":
            start, type = int(attrs["offset"]), attrs["element_type"]
            buffer = np.frombuffer(weights, np.uint8, int(attrs["size"]), start)
            values = unpack(buffer, type, shape)
            labels[key] = f"{type}{list(shape)}({format_array(values).split(' (')[0]})"
            continue
        labels[key] = f"%{key}"
        operands = [labels[source] for _, source in sorted(sources.get(key, {}).items())]
        operands += [f"{name}={attrs[name]}" for name in SHOWN_ATTRS if name in attrs]
        result = "" if port is None else f" → {port.get('precision').lower()}{list(shape)}"
        yield f"  %{key} = {op}({', '.join(operands)}){result}"
