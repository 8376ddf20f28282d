"""Immutable nodes and values, the patches that replace them, and the graph at any step."""

from lpt.graph.graph import Graph, History
from lpt.graph.node import Composite, Expansion, Node, Opaque
from lpt.graph.patch import Hazard, Patch, Rounding
from lpt.graph.types import DYNAMIC, Array, Shape
from lpt.graph.values import OMITTED, Constant, Tensor, Value

__all__ = [
    "DYNAMIC",
    "OMITTED",
    "Array",
    "Composite",
    "Constant",
    "Expansion",
    "Graph",
    "Hazard",
    "History",
    "Node",
    "Opaque",
    "Patch",
    "Rounding",
    "Shape",
    "Tensor",
    "Value",
]
