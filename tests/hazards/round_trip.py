"""Whether generated graphs, rewritten and saved as IR, give their originals' outputs in OpenVINO.

python -m tests.hazards.round_trip --seed 1 --count 1000
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import lpt
from lpt.analysis.distances import distances
from lpt.analysis.proof import verify
from lpt.targets.openvino.installed import OpenVINO
from lpt.targets.runtime import RuntimeFailure
from tests.agreement.generator import cases
from tests.corpus import OPENVINO_TARGETS

NEAR_ZERO = 1e-6
NOISE = 1e-4
TIES = 0.02
"""In relative L2: what a few values that land one step away can come to."""
EQUAL, TIED, ROUNDED, DIFFERS = "equal", "equal but for ties", "rounded as stated", "differs"
OPENVINO_FAILS = "right as lpt evaluates the saved file, but not in OpenVINO"
UNFIT = "left out: OpenVINO is wrong on the original too"


def distance(found, expected):
    """Outputs go by their order, since OpenVINO may pick another of a tensor's names."""
    pairs = zip(found.values(), expected.values(), strict=True)
    gaps = (distances(one, other) for one, other in pairs)
    return max(relative if largest > NEAR_ZERO else 0 for relative, largest in gaps)


def outcomes(case, openvino, folder):
    """For each target, one of the kinds above and the details. LPT is off throughout."""
    path, saved = case.save(folder), Path(folder, "rewritten.xml")
    graph = lpt.load(path)
    original = lpt.evaluate(graph, case.inputs)

    def off_by(model, expected):
        try:
            return distance(openvino.outputs(model, case.inputs, optimized=False), expected)
        except RuntimeFailure as error:
            if error.kind in ("missing", "timeout"):
                raise
            return float("inf")

    is_unfit = not case.sound or off_by(path, original) > TIES
    for target in OPENVINO_TARGETS:
        rewriter = lpt.Rewriter(graph, target)
        checked = verify(rewriter)
        if not checked.passed:
            yield target, DIFFERS, checked.text
        elif is_unfit:
            yield target, UNFIT, ""
        else:
            lpt.save(rewriter.run(), saved)
            # `verify` has held each step to its stated rounding, so the last graph shows the sum.
            rounds = any(step.patch.rounding for step in rewriter.steps)
            expected = lpt.evaluate(rewriter.graph, case.inputs) if rounds else original
            error = off_by(saved, expected)
            if error <= TIES:
                yield target, ROUNDED if rounds else TIED if error > NOISE else EQUAL, ""
            else:
                is_right = distance(lpt.evaluate(lpt.load(saved), case.inputs), expected) <= TIES
                yield target, OPENVINO_FAILS if is_right else DIFFERS, f"off by {error:.2g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    kinds = Counter()
    with TemporaryDirectory() as folder, OpenVINO(timeout=120) as openvino:
        for case in cases(options.seed, options.count):
            for target, kind, detail in outcomes(case, openvino, folder):
                kinds[target, kind] += 1
                if detail:
                    print(f"{case.name}, {target}: {kind}, {detail}\n    {case.recipe}", flush=True)
    for (target, kind), count in sorted(kinds.items()):
        print(f"{target:14}{count:6} {kind}")


if __name__ == "__main__":
    main()
