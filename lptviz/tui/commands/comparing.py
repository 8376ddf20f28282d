"""Setting the run beside another one, the installed runtime, or its own model with no quantizer."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lpt import Rewriter, load
from lpt.targets import TARGETS
from lptviz.findings import Section
from lptviz.tui.background import note_progress
from lptviz.tui.pages.page import Choice, Option
from lptviz.tui.paths import completions, typed_path
from lptviz.tui.question import Question
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.survey import Heat, Survey


def diff(ui: Debugger) -> None:
    setup, target = ui.state.setup, ui.session.rewriter.target.name

    def with_model(text: str) -> None:
        if text:
            path = typed_path(text)
            _diff(ui, path.name, lambda run: run.rerun(load(path)))

    question = Question("Compare with (.json, .xml, .onnx)", with_model, completions=completions)
    options = [Option("a model", "another file, under this target", partial(ui.ask, question))]
    if setup.edits:
        unedited = setup._replace(edits=()).input_graph
        before = partial(_diff, ui, "the file as it was", lambda run: run.rerun(unedited()))
        options.insert(0, Option("the file", "as it was before the fixes and edits", before))
    for name in (name for name in TARGETS if name != target):
        under = partial(_diff, ui, f"the target {name}", partial(Rewriter.rerun, target=name))
        options.append(Option(name, "this model, under that target", under))
    ui.reader.open(Choice(ui.state, "Compare with", options))


def _diff(ui: Debugger, name: str, other: Callable[[Rewriter], Rewriter]) -> None:
    from lpt.analysis.differences import diff as differences_of
    from lptviz.findings.differences import differences

    def survey(run: Rewriter) -> tuple[Survey, list[Section]]:
        found, plain = differences_of(run, other(run)), Survey.of(run)
        layers = (pair.layers[0] for pair in (*found.verdicts, *found.causes))
        nodes = [each.node for each in layers if each] + [each.node for each in found.hazards[0]]
        nodes += [ours.node.name for ours, _ in found.quantizers if ours]
        sections = differences(found)
        sections[0] = sections[0]._replace(title=f"A is this run, B is {name}")
        differing = plain.overview.totals(dict.fromkeys(nodes, 1))
        return plain._replace(findings=sections, differing=differing), sections

    _show(ui, f"Differences from {name}", survey)


def time(ui: Debugger) -> None:
    """Run the model in the installed runtime, and colour the map by where the time goes."""
    from lpt import compare, time_by_node
    from lptviz.findings.comparison import comparison

    def survey(run: Rewriter) -> tuple[Survey, list[Section]]:
        plain, samples = Survey.of(run), ui.state.setup.samples
        found = compare(run, samples)
        if not found.error:
            plain = plain._replace(
                heat=Heat("time", plain.overview.totals(time_by_node(run, samples)))
            )
        return plain, comparison(found)

    _show(ui, "In the installed runtime", survey)


def accuracy(ui: Debugger) -> None:
    """Find the quantizers to blame, and colour the map by the error that each causes."""
    from lpt.analysis.accuracy import Study
    from lptviz.findings import accuracy as findings

    setup = ui.state.setup

    def progress(doing: str, share: float) -> None:
        note_progress(round(100 * share), 100, doing)

    def survey(run: Rewriter) -> tuple[Survey, list[Section]]:
        plain, path = Survey.of(run), setup.options.reference
        study = Study(run, setup.samples, load(path) if path else None, progress=progress)
        sections = findings.accuracy(study.result)
        if study.result.score and any((shares := study.shares()).values()):
            heat = Heat("error", plain.overview.totals(shares))
            plain = plain._replace(findings=findings.beside_the_map(study.result), heat=heat)
            sections += [findings.next_steps()] if study.result.culprits else []
        return plain, sections

    _show(ui, "Accuracy", survey, "Measuring the error")


def _show(
    ui: Debugger,
    heading: str,
    work: Callable[[Rewriter], tuple[Survey, list[Section]]],
    doing: str = "Comparing",
) -> None:
    """Open the sections as a page, with the map beneath it marked to match."""
    from lptviz.tui.pages.findings import Findings

    def show(result: tuple[Survey, list[Section]]) -> None:
        ui.session.run.survey, sections = result
        ui.state.main = "graph" if ui.session.run.is_small else "map"
        ui.reader.close_all()
        ui.reader.open(Findings(ui.state, heading, sections))

    ui.when_finished(lambda: ui.slowly(doing, partial(work, ui.session.run.finished()), show))
