"""PyTorch exports `split` and `unbind` as a sequence that is only indexed. That is slicing."""

from __future__ import annotations

from collections.abc import Iterable

from lpt.formats.onnx.messages import Operation
from lpt.formats.onnx.translation import InexpressibleError, Translation, translates, values_of
from lpt.graph import Tensor


def without_sequences(found: list[Operation], outputs: Iterable[str]) -> list[Operation]:
    """Join such a SplitToSequence with each SequenceAt that reads it."""
    splits = {
        split.outputs[0]: split
        for split in found
        if split.op == "SplitToSequence" and not split.domain and split.inputs and split.outputs
    }
    if not splits:
        return found
    others = [name for consumer in found for name in consumer.inputs[_picks(consumer) :]]
    for name in (*outputs, *others):
        splits.pop(name, None)
    picked = {node.inputs[0] for node in found if _picks(node)}
    splits = {name: split for name, split in splits.items() if name in picked}
    joined = []
    for node in found:
        if _picks(node) and (split := splits.get(node.inputs[0])):
            inputs = [split.inputs[0], node.inputs[1], *split.inputs[1:]]
            joined.append(
                node._replace(op="SplitAt", inputs=inputs, attrs=split.attrs, split=split)
            )
        elif not node.outputs or splits.get(node.outputs[0]) is not node:
            joined.append(node)
    return joined


def _picks(node: Operation) -> bool:
    return node.kind == "SequenceAt" and len(node.inputs) == 2


@translates("SplitAt")
def part(node: Translation, x: Tensor, position: Tensor, lengths: Tensor | None = None) -> Tensor:
    axis, keep = node.integer("axis", 0), node.flag("keepdims", True)
    position = node.convert(node.reshape(position, (1,) if keep or lengths else ()), "i64")
    if lengths is None:
        return node.add("Gather", x, position, axis)
    lengths = node.convert(lengths, "i64")
    if lengths.shape == ():
        if values_of(position)[0] < 0:
            raise InexpressibleError("it counts its parts from the end")
        start, length = node.add("Multiply", position, lengths), lengths
    else:
        starts = node.add("CumSum", lengths, 0, exclusive=True)
        start, length = (node.add("Gather", vector, position, 0) for vector in (starts, lengths))
    return node.add("Slice", x, start, node.add("Add", start, length), [1], [axis])
