"""Choosing, from a target's table, the remedies that suit one layer."""

from __future__ import annotations

from lpt.targets import remedies
from lpt.targets.answers import Blame
from lpt.targets.remedies import Remedies, Remedy


def suggested(table: Remedies, blame: Blame, op: str, on_weights: bool) -> list[Remedy]:
    """The remedies for a layer that is not int8, the likeliest first.

    New weights or a new quantizer may help with any cause.
    """
    root = blame.root
    own = table.get(root.code, ())
    if root.kind == "unknown":
        return []
    if advice := [each for each in own if each.changes == "nothing"]:
        return advice
    if blame.port is None:
        whole = (each for each in own if each.changes == "layer")
        return [each for each in whole if each != remedies.ORDINARY or "Backprop" in op]
    if on_weights:
        remedy = next((r for r in own if r.changes == "weights"), remedies.SYMMETRIC_WEIGHTS)
        is_transposed = remedy == remedies.FOLDED_WEIGHTS and root.op == "Transpose"
        return [remedies.FOLDED_TRANSPOSE if is_transposed else remedy]
    found = [each for each in own if each.changes != "weights"]
    if any(link.demands == ("u8",) for link in root.sources):
        # The runtime has made the codes u8 already, and their zero point would come back.
        found = [each for each in found if each not in (remedies.UNSIGNED, remedies.NO_ZERO_POINT)]
    return found if remedies.UNSIGNED_QUANTIZER in found else [*found, remedies.NEW_QUANTIZER]
