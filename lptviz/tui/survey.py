"""What the map and the findings beside it show of a run."""

from __future__ import annotations

from typing import NamedTuple

from lpt import Rewriter
from lpt.analysis.causes import diagnose
from lpt.analysis.overview import Overview, Totals
from lpt.graph import Node
from lptviz.findings import Section
from lptviz.findings.report import beside_the_map


class Heat(NamedTuple):
    """Numbers that the map is coloured by, in place of the verdicts."""

    name: str
    totals: Totals


class Survey(NamedTuple):
    overview: Overview
    findings: list[Section]
    """Empty until the run is known to its end."""
    heat: Heat | None = None
    differing: Totals | None = None
    """The nodes at which another run differs, while it is compared with this one."""

    @property
    def first_node(self) -> Node:
        """That of the first finding, or else the first input."""
        overview = self.overview
        names: list[str] = []
        if found := overview.diagnosis:
            names = [each.node for each in found.hazards]
            names += [trace.layer.node for trace in found.traces.values()]
        return next(filter(None, map(overview.graph.get, names)), overview.skeleton.leaves[0][0])

    @property
    def plain(self) -> Survey:
        """Without a heat or a diff."""
        found = self.overview.diagnosis
        is_marked = self.heat or self.differing
        return Survey(self.overview, beside_the_map(found)) if found and is_marked else self

    @classmethod
    def of(cls, finished: Rewriter) -> Survey:
        diagnosis = diagnose(finished)
        return cls(Overview(finished.original, diagnosis), beside_the_map(diagnosis))
