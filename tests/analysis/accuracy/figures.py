"""How often `accuracy` names and repairs planted faults. Run it as a module, with a seed."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import lpt
from lpt.analysis.accuracy import Study, repair
from tests.analysis.accuracy.networks import KINDS, network

EACH_KIND, SOUND, PAIRS = 20, 100, 40


def studied(found, folder, **options):
    path = Path(folder) / "net.onnx"
    path.write_bytes(found.model)
    return Study(lpt.Rewriter(lpt.load(path)), {"x": found.samples}, **options)


def error_once_repaired(found, study, folder):
    """In ONNX Runtime with its optimizations, on samples that the repair has not seen."""
    path = Path(folder) / "repaired.onnx"
    lpt.save(repair(study).graph, path)
    return found.error(path.read_bytes(), found.held_out, optimized=True)


def _checks(found, folder):
    study = studied(found, folder)
    culprits = study.result.culprits
    if not found.faults:
        return {"sound, and no alarm": not culprits}
    if len(found.faults) == 2:
        named = {name for each in culprits[:2] for name in each.nodes}
        return {"both of two faults first": named >= set(found.faults)}
    ((name, kind),) = found.faults.items()
    is_first = bool(culprits) and name in culprits[0].nodes
    checks = {"culprit first": is_first, "its kind": is_first and culprits[0].kind == kind}
    if kind != "bias":
        checks["repaired"] = error_once_repaired(found, study, folder) < 0.1
    return checks


def main(seed, share=1):
    rng = np.random.default_rng(seed)
    plans = [(kind,) for kind in KINDS for _ in range(round(EACH_KIND * share))]
    plans += [()] * round(SOUND * share)
    for _ in range(round(PAIRS * share)):
        plans.append((str(rng.choice(KINDS[:6])), str(rng.choice(KINDS[:3]))))
    passed, tried = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for index, kinds in enumerate(plans):
            checks = _checks(network((seed, index), *kinds), folder)
            tried.update(list(checks))
            passed.update(name for name, holds in checks.items() if holds)
            if not all(checks.values()):
                print(f"missed: network({(seed, index)}, *{kinds}): {checks}", flush=True)
    for name, count in tried.items():
        print(f"{name}: {passed[name]}/{count}")


if __name__ == "__main__":
    main(int(sys.argv[1]), *map(float, sys.argv[2:]))
