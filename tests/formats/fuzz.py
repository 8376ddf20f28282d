"""Mutates valid models. Each must give a graph or a ModelError, and so must whatever comes next.

A long run, with more models: python -m tests.formats.fuzz --count 100000 samples/*.json
"""

import argparse
import faulthandler
import json
import math
import random
import re
import shutil
import tempfile
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from lpt import ModelError, Rewriter, evaluate, load, save
from lpt.analysis.causes import diagnose
from lpt.graph.types import TYPES
from lpt.ops import OPS
from tests.formats.graphs import SAVED, node, parameter
from tests.graphs import constant, graph

NUMBERS = [0, 1, -1, 2, 3, -2, 7, 255, 2**31, -(2**31), 2**63 - 1, 10**12]
WORDS = ["", "?", "...", "1..3", "1,1", "nan", "inf", "1e999", "0.5", "u4", "f16", "dynamic", "²"]
WORDS += ["true", "same_upper", "opset1", "opset99", "Const", "../x", "\x1b[0m", "\ud800", "9" * 30]
ODDITIES = [None, True, 0.5, float("nan"), 1e308, 10**400, [], [[]], [1, [2]], {}, {"node": "x"}]


def write_seeds(folder, models):
    shutil.copytree(SAVED / "v1", folder, dirs_exist_ok=True)
    for model in models:
        shutil.copy(model, folder)
    shapes = graph(
        parameter(shape=[1, 2, 4, 4]),
        node("q", "QuantizeLinear", "x", [0.5, 1], constant([1, 2], "u8")),
        node("dq", "DequantizeLinear", "q", 0.5),
        node("conv", "Convolution", "dq", constant(1, "f16", (2, 2, 3, 3))),
        node("shape", "ShapeOf", "conv"),
        node("part", "Gather", "shape", [2, 3], 0),
        node("resize", "Interpolate", "x", "part", [2, 3]),
        node("both", "Concat", "conv", "resize", attrs={"axis": 1}),
        node("pad", "Pad", "both", [0, 0, 1, 1], [0, 0, 1, 1]),
        node("mean", "ReduceMean", "pad", [2, 3]),
        node("custom", "Custom", "mean", type="f32", shape=[1], version="extension"),
    )
    save(shapes, folder / "shapes.json")
    save(shapes, folder / "shapes.xml")
    _write_onnx_seeds(folder)
    return sorted(folder.iterdir())


def _write_onnx_seeds(folder):
    from tests.formats.onnx.models import build

    weights = {"s": 0.5, "z": np.uint8(3), "w": np.ones((2, 2, 1, 1), "i1"), "to": [1, -1]}
    bodies = {
        "qdq": """q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)
            v = DequantizeLinear<axis=0>(w, s) c = Conv<strides=[1,1], group=1>(d, v)
            p = MaxPool<kernel_shape=[2,2], pads=[0,0,1,1]>(c) r = Reshape(p, to)
            y = Gemm<transB=1>(r, r)""",
        "others": """q, k, n = DynamicQuantizeLinear(x) i = ConvInteger(q, w, n)
            f = Cast<to=1>(i) a, b = Split<axis=1, num_outputs=2>(f)
            t = Transpose<perm=[0,2,3,1]>(a) c = Clip(t, s)
            m = local.Custom<size=2>(c, b) y = Softmax(m)""",
    }
    for name, body in bodies.items():
        model = build("float[1,2,4,4] x", body, **weights)
        (folder / f"{name}.onnx").write_bytes(model.SerializeToString())


def mutate_bytes(data, rng):
    at = rng.randrange(len(data) + 1)
    end, other = at + rng.choice([1, 1, 2, 8, 64]), rng.randrange(len(data) + 1)
    middle = rng.choice([b"", rng.randbytes(end - at), data[other : other + end - at], b"\xff" * 9])
    return data[:at] if rng.random() < 0.05 else data[:at] + middle + data[end:]


def mutate_json(data, rng):
    document, places = json.loads(data), []
    holders = [document]
    for holder in holders:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                holders.append(holder[key])
    (holder, key), (donor, its_key) = rng.choices(places, k=2)
    borrowed = json.loads(json.dumps(donor[its_key]))
    if rng.random() < 0.15:
        del holder[key]
    elif isinstance(holder, dict) and rng.random() < 0.15:
        holder[str(its_key)] = borrowed
    elif key == "op":
        holder[key] = rng.choice(list(OPS))
    else:
        holder[key] = rng.choice(rng.choice([NUMBERS, NUMBERS, WORDS, ODDITIES, [borrowed]]))
    return json.dumps(document).encode()


def mutate_xml(data, rng):
    text = data.decode()
    pattern = rng.choice([r'(?<==")[^"]*', r"(?<=<dim>)[^<]*", r'(?<= type=")[^"]*', r"<[^<]*/>"])
    pattern = rng.choice([pattern, pattern, r' [\w-]+="[^"]*"', r"(?s)<(port|dim)\b[^/]*>.*?</\1>"])
    found, other = rng.choices(list(re.finditer(pattern, text)), k=2)
    choices = [list(OPS)] if "type" in pattern else [NUMBERS, WORDS, [other[0]]]
    if not pattern.startswith("(?<"):
        choices = [["", other[0], found[0] * 2]]
    text = f"{text[: found.start()]}{rng.choice(rng.choice(choices))}{text[found.end() :]}"
    return text.encode(errors="replace")


def mutate_onnx(data, rng):
    import onnx

    model = onnx.load_from_string(data)
    messages, fields = [model], []
    for message in messages:
        for field, value in message.ListFields():
            fields.append((message, field))
            if field.message_type:
                messages += [value] if hasattr(value, "ListFields") else value
    message, field = rng.choice(fields)
    value = getattr(message, field.name)
    from lpt.formats.onnx.translation import TRANSLATORS

    operations = [kind.rpartition(".")[2] for kind in TRANSLATORS] + ["If", "LSTM", "SequenceAt"]
    choices = {
        int: [*NUMBERS, rng.randrange(30)],
        float: [0.0, -1.0, float("nan")],
        str: sorted(operations) if field.name == "op_type" else ["", "x", "s", "w", "to", "y", "q"],
        bytes: [b"", b"\xff" * 4, b"SAME_UPPER"],
    }
    if type(value) in choices:
        setattr(message, field.name, rng.choice(choices[type(value)]))
    elif field.message_type or rng.random() < 0.2:
        message.ClearField(field.name)
    else:
        value.insert(at := rng.randrange(len(value)), rng.choice(choices[type(value[0])]))
        if rng.random() < 0.7:
            del value[at + 1]
    return model.SerializeToString()


def mutate(data, suffix, rng):
    structured = {".json": mutate_json, ".xml": mutate_xml, ".onnx": mutate_onnx}.get(suffix)
    for _ in range(rng.choice([1, 1, 2, 3])):
        try:
            data = (structured if structured and rng.random() < 0.85 else mutate_bytes)(data, rng)
        except Exception:  # An earlier mutation has left no structure, or this one does not fit.
            data = mutate_bytes(data, rng)
    return data


def outcome(path, rng, scratch):
    """Whatever is saved must open again."""
    copy = scratch / rng.choice(["copy.json", "copy.xml"])
    try:
        model = load(path)
    except ModelError as error:
        assert str(error).startswith(str(path)) and str(error).isprintable()
        return "refused"
    shapes = [tensor.shape for item in model for tensor in (*item.inputs, *item.outputs)]
    large = any(abs(math.prod(shape or ())) > 10**6 for shape in shapes)
    if rng.random() < 0.5:
        rewriter = Rewriter(model, rng.choice(["openvino", "openvino-2020", "ideal"]))
        rewriter.run()
        json.dumps(diagnose(rewriter).as_json(path.name))
        model = rewriter.graph
    if large:
        return "read"
    with suppress(ModelError):
        evaluate(model, {source.name: _ones(source.output) for source in model.parameters})
    try:
        save(model, copy)
    except ModelError:
        return "read"
    # An opaque node is saved unchecked, even if it has been given a known operation's name.
    if copy.suffix == ".json" or not any(item.op.startswith(("ir.", "json.")) for item in model):
        load(copy)
    return "saved"


def _ones(value):
    dtype = TYPES.get(value.type, TYPES["f32"]).dtype
    return np.ones([abs(length) for length in value.shape or ()], dtype)


def fuzz(folder, seed, count, models=()):
    """How often each outcome came, and an input for each kind of failure."""
    files = write_seeds(folder, models)
    outcomes, failures = Counter(), {}
    for index in range(count):
        rng = random.Random(f"{seed}/{index}")
        (file,) = rng.choices(
            files, [1 if f.suffix in (".bin", ".safetensors") else 9 for f in files]
        )
        path = {".bin": file.with_suffix(".xml"), ".safetensors": file.with_suffix("")}.get(
            file.suffix, file
        )
        original = file.read_bytes()
        file.write_bytes(mutated := mutate(original, file.suffix, rng))
        faulthandler.dump_traceback_later(60, exit=True, file=2)
        try:
            with warnings.catch_warnings(action="error"):
                outcomes[path.suffix, outcome(path, rng, folder)] += 1
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = (
                type(error),
                frame.filename,
                frame.lineno,
                re.sub(r"\W|\d", "", str(error))[-12:],
            )
            failures.setdefault(kind, (f"{index}-{file.name}", mutated, traceback.format_exc(-3)))
        finally:
            faulthandler.cancel_dump_traceback_later()
        file.write_bytes(original)
    return outcomes, list(failures.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the inputs that fail")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        outcomes, failures = fuzz(Path(temporary), options.seed, options.count, options.models)
    for name, data, trace in failures:
        print(name, trace, sep="\n")
        if options.keep:
            (options.keep / name).write_bytes(data)
    print(dict(sorted(outcomes.items())), f"{len(failures)} kinds of failure")
    raise SystemExit(bool(failures))
