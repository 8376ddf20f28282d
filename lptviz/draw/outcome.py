"""The file's own graph, marked with what the rewrites make of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from lpt.analysis.diff import Preview
from lpt.analysis.verdicts import Layer
from lpt.graph import Graph, Patch
from lptviz.draw.boxes import Box, works_on_codes
from lptviz.draw.scene import REJECTED, Scene
from lptviz.draw.text import printable

if TYPE_CHECKING:
    from lpt.analysis.causes import Diagnosis


def in_vain(graph: Graph, patch: Patch, layers: Iterable[Layer]) -> str | None:
    """Why a layer that a step puts on codes is not int8 by its final verdict, in `layers`."""
    added = {node.name: node for node in patch.added}
    for layer in (each for each in layers if each.verdict != "int8"):
        node = added.get(layer.rewritten_as)
        if node and layer.obstacle and works_on_codes(Preview(graph, patch), node):
            return f"{layer.name} is {layer.verdict} all the same: {layer.obstacle.message}"
    return None


def with_outcome(scene: Scene, diagnosis: Diagnosis) -> Scene:
    """The int8 region as it ends, the verdict of each layer, and the matches that were rejected."""
    rewriter = diagnosis.rewriter
    end = rewriter.timeline.graph_at(len(rewriter.steps))
    layers = {layer.node: layer for layer in diagnosis.layers}
    causes = {name: cause.code for cause in diagnosis.causes for name in cause.layers}
    rewritten = {(step.rule, step.node) for step in rewriter.steps}
    rejections = {
        each.node: each
        for each in reversed(rewriter.rejections)
        if (each.rule, each.node) not in rewritten
    }

    def marked(box: Box) -> Box:
        notes, node = [], end.get(box.name)
        on_codes = node is not None and works_on_codes(end, node)
        if layer := layers.get(box.name):
            on_codes, cause = layer.verdict == "int8", causes.get(layer.name)
            has_cause = cause not in (None, layer.verdict)
            notes.append(f"verdict: {layer.verdict}{f' ({cause})' if has_cause else ''}")
        if rejection := rejections.get(box.name):
            notes.append(f"{rejection.rule}: {rejection.message}")
        return box._replace(
            notes=(*box.notes, *map(printable, notes)),
            on_codes=on_codes,
            mark=box.mark or (REJECTED if rejection else ""),
        )

    return scene._replace(sides=tuple(list(map(marked, side)) for side in scene.sides))
