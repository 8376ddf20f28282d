"""Opening the page of a tensor, and moving about on it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lpt.graph import Constant, Node, Tensor
from lpt.graph.types import size
from lptviz.tui.question import Question
from lptviz.tui.screens.debugger import Debugger

if TYPE_CHECKING:
    from lptviz.tui.pages.tensor import TensorPage


def show(ui: Debugger, tensor: Tensor | None = None) -> None:
    """Open a tensor of the selected node: this one, or the one at fault, or the largest."""
    from lpt.analysis.tensors import fault_of
    from lptviz.tui.pages.tensor import Source, TensorPage, sources_of

    match, nodes = ui.session.match, ui.selected_nodes
    sources = sources_of(ui.session.graph, nodes, ui.state.setup.samples is not None)
    if tensor is None and match and (fault := fault_of(match.candidate)):
        assert match.candidate.failure
        label = f"{fault.label} at {match.candidate.node}"
        is_vector = max(fault.values.shape) == fault.values.size
        constant = Constant.of(fault.values if is_vector else fault.values.ravel())
        remark = f"{match.candidate.rule}: {match.candidate.failure.message}"
        sources.insert(0, Source(label, constant, None, fault.channel, remark))
        tensor = constant
    if not sources:
        ui.say(f"{nodes[-1].name} has no constant. With --input FILE.npz, activations show too.")
        return
    tensors = [source.tensor for source in sources]
    index = tensors.index(tensor or max(tensors[::-1], key=lambda each: _interest(each, nodes[-1])))
    ui.reader.open(TensorPage(ui.state, sources, index))


def _interest(tensor: Tensor, node: Node) -> tuple[bool, int]:
    """Weights go first, then what a quantizer reads, then the output, then other constants."""
    values = size(tensor.shape) or 0
    if tensor.constant:
        return sum(length > 1 for length in tensor.shape or ()) > 1, values
    rounds = node.op in ("FakeQuantize", "QuantizeLinear")
    return (tensor is node.inputs[0] if rounds else tensor in node.outputs), 0


def page(ui: Debugger) -> TensorPage:
    from lptviz.tui.pages.tensor import TensorPage

    assert isinstance(ui.reader.page, TensorPage)
    return ui.reader.page


def turn(ui: Debugger, tensors: int = 0, samples: int = 0) -> None:
    """Show another tensor of the node, or the same one for another sample."""
    old = page(ui)
    index = (old.index + tensors) % len(old.sources)
    sample = (old.sample + samples) % len(ui.state.setup.samples or [0])
    ui.reader.close()
    ui.reader.open(type(old)(ui.state, old.sources, index, sample))


def go_to(ui: Debugger) -> None:
    shown = page(ui)

    def answered(text: str) -> None:
        if text:
            shown.go_to([int(each) for each in re.findall(r"\d{1,18}", text)])

    ui.ask(Question("Go to", answered, example="a channel, or an index such as 3 0 1 1"))
