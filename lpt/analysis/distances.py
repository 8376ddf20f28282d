"""How far apart two results of a model are."""

from __future__ import annotations

import math

import numpy as np

from lpt.graph import Array


def distances(found: Array, reference: Array) -> tuple[float, float]:
    """Relative L2, and the largest difference of one element.

    Both are infinite if the shapes differ, or if only one side has a NaN or an infinity.
    """
    found, reference = found.astype(np.float64), reference.astype(np.float64)
    finite = np.isfinite(reference)
    comparable = found.shape == reference.shape and np.array_equal(
        found[~finite], reference[~finite], equal_nan=True
    )
    if not comparable or not np.isfinite(found[finite]).all():
        return math.inf, math.inf
    error = np.abs(found[finite] - reference[finite])
    if not error.any():
        return 0.0, 0.0
    norm = float(np.linalg.norm(reference[finite]))
    return float(np.linalg.norm(error)) / norm if norm else math.inf, float(error.max())


def relative_l2(found: Array, reference: Array) -> float:
    return distances(found, reference)[0]
