"""How often lpt's verdicts on generated graphs are those of the installed OpenVINO.

python -m tests.agreement.measure --seed 1 --count 2000 [--habits] [--keep FOLDER] [--show INDEX]
"""

import argparse
from collections import Counter
from tempfile import TemporaryDirectory
from typing import NamedTuple

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.compare import compare_layers
from lpt.analysis.compare.comparison import cpu_of
from lpt.graph.text import format_array
from lpt.targets.openvino.installed import OpenVINO
from lpt.targets.runtime import RuntimeFailure
from tests.agreement import generator, habits
from tests.agreement.answers import NO_MODEL_FAULT, Answers
from tests.agreement.trace import BEFORE_AND_AFTER_LPT, trace

AGREES, DISAGREES = "agrees", "disagrees"
FORESEEN, UNFORESEEN = "OpenVINO fails, as a hazard says", "OpenVINO fails, without a hazard"


class Outcome(NamedTuple):
    kind: str
    """`AGREES`, `DISAGREES`, or the reason for which the case does not count."""
    detail: str = ""
    verdicts: tuple = ()
    """Ours and OpenVINO's, for each layer."""


def judge(case, answers):
    """A case agrees if every layer does. An error or an `unknown` of ours is a disagreement, and
    so is a hazard that says that OpenVINO will not load a case that it does.
    """
    failure = None
    try:
        runs = answers.layers(case)
    except RuntimeFailure as error:
        if error.kind in NO_MODEL_FAULT:
            raise
        failure = error
    try:
        cpu = cpu_of(answers.openvino.machine())
        rewriter = lpt.Rewriter(lpt.load(answers.folder / case.name), "openvino", cpu=cpu)
        stops = [each.code for each in diagnose(rewriter).hazards if each.stops_loading]
        if failure:
            return Outcome(FORESEEN if stops else UNFORESEEN, failure.message)
        layers = compare_layers(rewriter, runs, answers.openvino)
    except Exception as error:
        return Outcome(DISAGREES, f"{type(error).__name__}: {error}")
    if stops:
        return Outcome(DISAGREES, f"it loads despite {stops[0]}")
    if any(layer.actual.verdict in ("hidden", "absent") for layer in layers):
        return Outcome("OpenVINO does not tell")
    if len(layers) != sum(run.verdict != "absent" for run in runs):
        return Outcome(DISAGREES, f"{len(layers)} layers, not {len(runs)}")
    wrong = [layer for layer in layers if not layer.agrees]
    if wrong and all(layer.note for layer in wrong):
        return Outcome(wrong[0].note)
    verdicts = tuple((layer.predicted.verdict, layer.actual.verdict) for layer in layers)
    return Outcome(DISAGREES if wrong else AGREES, "; ".join(map(_describe, wrong)), verdicts)


def _describe(layer):
    ours, theirs = layer.predicted, layer.actual
    obstacle = f" ({ours.obstacle.message})" if ours.obstacle else ""
    types = " × ".join(theirs.input_types)
    return f"{ours.name}: we say {ours.verdict}{obstacle}, OpenVINO {theirs.verdict} ({types})"


def measure(cases, answers):
    kinds, verdicts, by_habit = Counter(), Counter(), Counter()
    for each in cases:
        outcome = judge(each, answers)
        kinds[outcome.kind] += 1
        verdicts.update(outcome.verdicts)
        if "habit" in each.name:
            by_habit[each.recipe.partition(":")[0].split()[-1], outcome.kind] += 1
        if outcome.kind in (DISAGREES, UNFORESEEN):
            print(f"{each.name}: {outcome.detail}\n    {each.recipe}")
    machine = answers.openvino.machine()
    print(f"\nOpenVINO {machine.version} on {machine.cpu}")
    for (ours, theirs), layers in sorted(verdicts.items()):
        print(f"{layers:6} layers: we say {ours}, OpenVINO {theirs}")
    for habit in sorted({habit for habit, _ in by_habit}):
        agreeing = by_habit[habit, AGREES]
        print(f"{agreeing:6} of {agreeing + by_habit[habit, DISAGREES]} graphs agree: {habit}")
    agreeing, disagreeing = kinds.pop(AGREES, 0), kinds.pop(DISAGREES, 0)
    for kind, graphs in kinds.most_common():
        print(f"{graphs:6} graphs left out: {kind}")
    judged = agreeing + disagreeing
    print(f"{agreeing} of {judged} graphs agree: {agreeing / max(judged, 1):.2%}")


def show(case, answers, passes):
    outcome = judge(case, answers)
    path = answers.folder / case.name
    print(path, case.recipe, f"{outcome.kind} {outcome.detail}", *trace(path, passes), sep="\n")
    rewriter = lpt.Rewriter(lpt.load(path), "openvino", as_runtime=True)
    graph = rewriter.run()
    print("Our steps:", ", ".join(f"{step.rule} at {step.node}" for step in rewriter.steps))
    print("Our rejections:")
    for each in rewriter.rejections:
        print(f"  {each.candidate.rule} at {each.candidate.node}: {each.check.message}")
    print("Our result:")
    for node in graph:
        if node.outputs and not node.output.constant:
            operands = [
                f"{x.type}({format_array(x.constant.array)})"
                if x.constant
                else graph.source(x).name
                for x in node.inputs
            ]
            print(f"  {node.name} = {node.op}({', '.join(operands)}) → {node.output.type}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--keep", metavar="FOLDER", help="keep files and answers for the next run")
    parser.add_argument("--show", type=int, metavar="INDEX", help="one case, theirs and ours")
    parser.add_argument("--passes", default=BEFORE_AND_AFTER_LPT, help="where --show looks in")
    parser.add_argument("--habits", action="store_true", help="graphs as exporters write them")
    options = parser.parse_args()
    family = habits if options.habits else generator
    with TemporaryDirectory() as temporary, OpenVINO(timeout=120) as openvino:
        answers = Answers(options.keep or temporary, openvino)
        if options.show is None:
            measure(family.cases(options.seed, options.count), answers)
        else:
            show(family.case(options.seed, options.show), answers, options.passes)


if __name__ == "__main__":
    main()
