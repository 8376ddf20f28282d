"""How often lpt foretells what the installed ONNX Runtime does with generated models.

python -m tests.onnxruntime.measure --seed 1 --count 2000 [--fix] [--keep FOLDER]
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.sample_inputs import sample_inputs
from lpt.targets.onnxruntime.installed import child
from lpt.targets.runtime import RuntimeFailure
from tests.onnxruntime.generator import generate

FAULTS = ("disagrees", "fails without a hazard", "runs despite a hazard")


def write(folder, seed, index):
    path = Path(folder, f"{seed}-{index}.onnx")
    path.write_bytes(generate(seed, index).SerializeToString())
    return path


def is_valid(path):
    """About one model in 2,000 has lengths that do not fit."""
    try:
        return bool(lpt.load(path))
    except lpt.ModelError:
        return False


def actual_verdicts(path):
    return {each.name: each.verdict for each in child.layers(path)}


def outcomes(path):
    """For each layer whether it agrees, and for the model whether its failure was foreseen."""
    graph = lpt.load(path)
    diagnosis = diagnose(lpt.Rewriter(graph, "onnxruntime"))
    fatal = [each.code for each in diagnosis.hazards if each.stops_loading]
    try:
        actual = actual_verdicts(path)
        for layer in diagnosis.layers:
            kind = "agrees" if layer.verdict == actual[layer.name] else "disagrees"
            yield kind, f"{layer.name} is {actual[layer.name]}, not {layer.verdict}"
        child.run(path, [sample_inputs(graph, {})], optimized=True)
    except RuntimeFailure as failure:
        yield "fails, as a hazard says" if fatal else "fails without a hazard", failure.message
    else:
        yield ("runs despite a hazard", fatal[0]) if fatal else ("runs", "")


def repairs(path):
    """For each float layer that has an int8 kernel, whether `fix` gives it one."""
    rewriter = lpt.Rewriter(lpt.load(path), "onnxruntime")
    inputs = sample_inputs(rewriter.source, {})
    outcome = lpt.fix(rewriter, inputs, min_gain=0)
    lpt.save(outcome.graph, fixed := path.with_suffix(".fixed.onnx"))
    try:
        actual = actual_verdicts(fixed)
    except RuntimeFailure:
        actual = {}
    for name, trace in outcome.before.traces.items():
        if trace.root.code != "no-int8-kernel":
            left = outcome.after.traces.get(name, trace).root.code
            yield "fixed" if actual.get(name) == "int8" else "not fixed", f"{name}: {left}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--fix", action="store_true", help="count the layers that fix makes int8")
    parser.add_argument("--keep", metavar="FOLDER", help="leave the models there")
    options, counts = parser.parse_args(), Counter()
    with TemporaryDirectory() as scratch:
        for index in range(options.count):
            path = write(options.keep or scratch, options.seed, index)
            if not is_valid(path):
                counts["invalid"] += 1
                continue
            for kind, detail in (repairs if options.fix else outcomes)(path):
                counts[kind] += 1
                if kind in (*FAULTS, "not fixed"):
                    print(f"{path.name}: {kind}: {detail}")
    print(*(f"{count} {kind}" for kind, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
