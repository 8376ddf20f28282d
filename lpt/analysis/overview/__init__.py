"""A whole network as a tree of blocks, which the map draws."""

from lpt.analysis.overview.blocks import Block
from lpt.analysis.overview.overview import Overview, Totals
from lpt.analysis.overview.skeleton import Edge

__all__ = ["Block", "Edge", "Overview", "Totals"]
