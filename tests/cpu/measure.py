"""Whether the hazard `saturation` is where the installed runtime saturates. Needs no VNNI.

python -m tests.cpu.measure --seed 1 --count 1000 [--target onnxruntime]

Each generated graph comes as twins, with weights of 8 bits and of 7. One is off through saturation
if the runtime's result is over 5% off the exact one, and its twin's is not.
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.distances import relative_l2
from lpt.analysis.sample_inputs import sample_inputs
from lpt.analysis.saturation.risks import Saturation
from lpt.analysis.saturation.sizes import sizes
from lpt.targets import find_target
from lpt.targets.runtime import RuntimeFailure
from tests.agreement import generator
from tests.onnxruntime.generator import generate

FAR = 0.05
MISSED, FALSE_ALARM = "is off without the hazard", "has the hazard with 7-bit weights"


def for_openvino(folder, seed, index, is_wide):
    case = generator.case(seed, index, headroom=1 if is_wide else 2.6)
    return case.save(folder), case.inputs


def for_onnxruntime(folder, seed, index, is_wide):
    model = generate(seed, index)
    rounded = {node.input[0] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.ndim > 1 and values.dtype == np.int8 and is_wide:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values * 2, tensor.name))
        elif values.ndim > 1 and tensor.name in rounded and not is_wide:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.clip(-0.12, 0.12), tensor.name))
    onnx.save(model, path := Path(folder, f"{seed}-{index}.onnx"))
    return path, sample_inputs(lpt.load(path), {})


WRITERS = {"openvino": for_openvino, "onnxruntime": for_onnxruntime}


def measured(runtime, path, inputs):
    """The runtime's error, the layers at risk, the error foretold for them, and whether the runtime
    itself rounds float weights to 8 bits.
    """
    diagnosis = diagnose(lpt.Rewriter(lpt.load(path), runtime.target, cpu="avx2"))
    saturation = Saturation(diagnosis.ended)
    theirs, exact = runtime.outputs(path, inputs), lpt.evaluate(saturation.graph, inputs)
    error = max(relative_l2(theirs[name], exact[name]) for name in exact)
    risks = list(saturation.risks(diagnosis.layers))
    foretold = sizes(saturation.graph, [each.kernel for each in risks], [inputs]).outputs
    return error, risks, foretold, any(h.code == "weights-rounded" for h in diagnosis.hazards)


def outcomes(runtime, folder, seed, index):
    try:
        (error, risks, foretold, _), (narrow_error, narrow_risks, _, has_no_twin) = (
            measured(runtime, *WRITERS[runtime.target](folder, seed, index, is_wide))
            for is_wide in (True, False)
        )
    except (RuntimeFailure, lpt.ModelError, KeyError):
        return ["cannot be run"]
    if has_no_twin:
        found = []
    else:
        found = [FALSE_ALARM if any(r.pairs for r in narrow_risks) else "is clear with 7 bits"]
    if error > FAR >= narrow_error:
        found.append("is off, with the hazard" if risks else MISSED)
        if risks:
            is_near = abs(foretold - error) < 0.1 * error
            found.append(f"has its size foretold {'within' if is_near else 'worse than'} a tenth")
    elif error > FAR:
        why = "as foretold" if foretold > FAR else "for another reason"
        found.append(f"is off like its twin, {why}")
    elif foretold > 2 * FAR:
        found.append("is right, though foretold to be off")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--target", choices=WRITERS, default="openvino")
    options = parser.parse_args()
    places = {}
    with TemporaryDirectory() as folder, find_target(options.target).runtime() as runtime:
        if not (machine := runtime.machine()).saturates:
            parser.error("this CPU has VNNI; for OpenVINO, set ONEDNN_MAX_CPU_ISA=AVX2")
        for index in range(options.count):
            for outcome in outcomes(runtime, folder, options.seed, index):
                places.setdefault(outcome, []).append(index)
    print(f"{runtime.name} {machine.version} on {machine.cpu}")
    for outcome, count in Counter({key: len(each) for key, each in places.items()}).most_common():
        print(f"{count:6} × {outcome}, such as {places[outcome][:12]}")


if __name__ == "__main__":
    main()
