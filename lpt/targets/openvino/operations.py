"""OpenVINO's limits on Add, Concat and MaxPool."""

from __future__ import annotations

from lpt.graph.types import INT8
from lpt.rules import Finding, Match, condition
from lpt.rules.arithmetic import is_bias, scaled_input
from lpt.rules.concat import branches
from lpt.rules.constants import spanned_axes


@condition("bias", "target", "is no bias", "a bias is left for the layer's kernel to add")
def is_no_bias(match: Match) -> bool:
    return not is_bias(match.graph, match.node)


@condition(
    "integer-zero-point",
    "target",
    "a zero point is stored as a float",
    "OpenVINO adds no constant to a zero point that is stored as an integer",
)
def zero_point_is_float(match: Match) -> Finding:
    found = scaled_input(match)
    values = {"zero point": found.zero_point, "stored as": found.zero_point_type}
    is_stored = found.zero_point_type in INT8 and found.zero_point.any()
    return Finding(not is_stored, values, match.node.inputs.index(found.output))


@condition(
    "varies-off-axis",
    "target",
    "constants vary only along the joined axis",
    "OpenVINO joins only scales and zero points that lie along the axis of the Concat",
)
def constants_lie_along_axis(match: Match) -> Finding:
    axis = match.node.attrs["axis"]
    for port, part in enumerate(branches(match)):
        for label, array in part.constants.items():
            if others := [a for a in spanned_axes(array.shape, part.rank) if a != axis % part.rank]:
                return Finding(False, {label: array, "along axis": others[0]}, port)
    return Finding(True, {"axis": axis})


@condition("dilated", "target", "no dilation", "OpenVINO keeps a dilated MaxPool in float")
def no_dilation(match: Match) -> Finding:
    dilations = match.node.attrs["dilations"]
    return Finding(set(dilations) <= {1}, {"dilations": dilations}, None)


@condition(
    "indices-used",
    "target",
    "its indices are not read",
    "OpenVINO keeps a MaxPool in float whose indices are read",
)
def indices_are_unused(match: Match) -> Finding:
    readers = (reader for each in match.node.outputs[1:] for reader in match.graph.readers(each))
    return Finding(next(readers, None) is None, port=None)
