"""Trying fixes in another process, which reads the model itself so that no weights are sent."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from lpt.analysis.fixes.by_hand import Edit
from lpt.analysis.fixes.fixer import Fixer
from lpt.analysis.fixes.trials import Offer, Trial
from lpt.analysis.inputs import Samples, Shapes, input_shapes
from lpt.analysis.lengths import at_shapes
from lpt.engine import Rewriter
from lpt.engine.own_rules import load_rules
from lpt.formats import load
from lpt.graph import Hazard


class Job(NamedTuple):
    """Hand its methods to a `Worker`."""

    model: Path
    target: str
    rules: Path | None = None
    changes: tuple[Edit | Trial, ...] = ()
    """Those applied to the file's graph so far."""
    inputs: Path | None = None
    shapes: Shapes | None = None
    cpu: str | None = None

    def offer(self, name: str | Hazard) -> Offer:
        return self._fixer().offer(name)

    def best(self) -> Trial | None:
        return self._fixer().best()

    def _fixer(self) -> Fixer:
        """An edit changes the model on purpose, so the error counts from the last one."""
        graph = original = load(self.model)
        for change in self.changes:
            graph = change.apply(graph)
            if isinstance(change, Edit):
                original = graph
        rules = load_rules(self.rules) if self.rules else ()
        shapes = input_shapes(graph, self.shapes, Samples.of(graph, self.inputs))
        rewriter = Rewriter(at_shapes(graph, shapes), self.target, rules=rules, cpu=self.cpu)
        reference = None if original is graph else original
        return Fixer(
            rewriter, self.inputs, shapes=shapes if self.shapes else None, original=reference
        )
