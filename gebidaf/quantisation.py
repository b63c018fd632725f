"""Dense layers' kernels in int8, each column with a scale of its own."""

from collections.abc import Mapping

import numpy as np

SCALE = "/scale"
"""Follows a kernel's name in the name of its scales."""
_LARGEST = 63
"""Without VNNI instructions, a CPU's products of bytes overflow if weights use all 8 bits."""
_SMALLEST_SIDE = 64


def quantised(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    result = dict(weights)
    for name, weight in weights.items():
        is_dense = name.endswith("/kernel") and weight.ndim == 2
        if is_dense and weight.dtype != np.int8 and min(weight.shape) >= _SMALLEST_SIDE:
            scales = np.maximum(np.abs(weight).max(0).astype(np.float32), 1e-9) / _LARGEST
            result[name], result[name + SCALE] = np.rint(weight / scales).astype(np.int8), scales
    return result


def is_quantised(weights: Mapping[str, np.ndarray]) -> bool:
    return any(weight.dtype == np.int8 for weight in weights.values())


def in_float32(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    scales = {name + SCALE for name, weight in weights.items() if weight.dtype == np.int8}
    return {
        name: weight.astype(np.float32) * weights.get(name + SCALE, 1)
        if weight.dtype == np.int8
        else weight.astype(np.float32)
        for name, weight in weights.items()
        if name not in scales
    }
