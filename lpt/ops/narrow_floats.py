"""The float types that numpy lacks. In memory their values are held as f32."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array

LARGEST = {"f8e4m3": 448.0, "f8e5m2": 57344.0, "f4e2m1": 6.0}
"""Of the types that a quantizer may give, and at which it saturates."""
_ML_DTYPES = {
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
    "f4e2m1": "float4_e2m1fn",
}


def narrow_dtype(element_type: str) -> np.dtype[Any] | None:
    if element_type not in _ML_DTYPES:
        return None
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _ML_DTYPES[element_type]))
    return dtype


def round_to_float(array: Array, element_type: str, saturate: bool) -> Array:
    """The nearest values of such a type. Other types are left to `cast`."""
    if element_type == "nf4":
        raise ModelError("cannot convert to nf4")
    if (dtype := narrow_dtype(element_type)) is None:
        return array
    array = array.astype(np.float32)
    if saturate and element_type in LARGEST:
        array = np.clip(array, -LARGEST[element_type], LARGEST[element_type])
    return array.astype(dtype).astype(np.float32)
