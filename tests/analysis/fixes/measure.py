"""How often `fix` makes a generated graph int8 in the installed OpenVINO, and keeps its outputs.

python -m tests.analysis.fixes.measure --seed 1 --count 1000
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import lpt
from lpt.analysis.compare import compare_layers
from lpt.analysis.compare.comparison import cpu_of
from lpt.analysis.distances import relative_l2
from lpt.analysis.fixes import Fixer
from lpt.targets.openvino.installed import OpenVINO
from lpt.targets.runtime import RuntimeFailure
from tests.agreement.generator import cases

FIXED = "fixed"
MAX_ERROR = 0.05


def target_in(openvino, path):
    rewriter = lpt.Rewriter(lpt.load(path), cpu=cpu_of(openvino.machine()))
    layers = compare_layers(rewriter, openvino.layers(path), openvino)
    return next(layer for layer in layers if layer.predicted.name == "target")


def judge(case, folder, openvino, real_inputs=False):
    """`None` if OpenVINO needs no fix, cannot compile the case, or lacks the kernel on this CPU
    alone. Else a kind of outcome, and the details.

    The outputs are compared on the case's own inputs, which `fix` sees only with `real_inputs`.
    """
    path, fixed = case.save(folder), Path(folder, "fixed.xml")
    try:
        if target_in(openvino, path).actual.verdict not in ("float", "weights-only"):
            return None
    except RuntimeFailure:
        return None
    graph = lpt.load(path)
    outcome = Fixer(lpt.Rewriter(graph), case.inputs if real_inputs else None).fix_all()
    applied = " | ".join(f"{trial.text}: {trial.result}" for trial in outcome.applied)
    for cause, offer in outcome.left:
        if "target" in cause.layers:
            tried = " | ".join(f"{trial.text}: {trial.result}" for trial in offer.trials)
            return f"left float: {cause.code}", f"{cause.message}. {tried} {offer.note}"
    lpt.save(outcome.graph, fixed)
    try:
        target = target_in(openvino, fixed)
    except RuntimeFailure as error:
        return f"OpenVINO fails ({error.kind})", f"{applied}: {error}"
    if target.actual.verdict != "int8":
        is_foreseen = target.note or target.predicted.verdict != "int8"
        return None if is_foreseen else ("predicted int8, but float in OpenVINO", applied)
    before, after = (lpt.evaluate(each, case.inputs) for each in (graph, lpt.load(fixed)))
    error = max(relative_l2(after[name], before[name]) for name in before)
    return FIXED if error <= MAX_ERROR else "outputs too far off", f"{error:.1%} after {applied}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--real-inputs", action="store_true", help="as with --input")
    options = parser.parse_args()
    kinds = Counter()
    with TemporaryDirectory() as folder, OpenVINO(timeout=120) as openvino:
        for case in cases(options.seed, options.count):
            if found := judge(case, folder, openvino, options.real_inputs):
                kind, detail = found
                kinds[kind] += 1
                if kind != FIXED:
                    print(f"{case.name}: {kind}: {detail}\n    {case.recipe}", flush=True)
    for kind, graphs in kinds.most_common():
        print(f"{graphs:6} {kind} ({graphs / kinds.total():.1%})")


if __name__ == "__main__":
    main()
