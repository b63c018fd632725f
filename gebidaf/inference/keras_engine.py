"""Runs a network on Keras's backend, and compiles a shape once that is worth the wait."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gebidaf import backend
from gebidaf.backend import Tensor
from gebidaf.data.batches import Batch, Shape, blank_batch
from gebidaf.models import Network

_WINDOWS_WORTH_A_COMPILE = 600
_CALLS_BEFORE_A_COMPILE = 2


def input_signature(network: Network) -> dict[str, Any]:
    """TensorFlow's description of a batch of any size."""
    specs = {}
    for name, array in blank_batch(network.architecture).items():
        free_axes = 1 if name.startswith("word_") else 2
        shape = (None,) * free_axes + array.shape[free_axes:]
        specs[name] = backend.tf.TensorSpec(shape, array.dtype, name)
    return specs


class KerasEngine:
    def __init__(self, network: Network, weights: list[Tensor], xla: bool) -> None:
        self.network = network
        self.weights = weights
        self.xla = xla
        self._windows_seen: Counter[Shape] = Counter()
        self._single_calls = 0
        self._compiled = backend.compiled(self._forward, xla)

    def _forward(self, weights: list[Tensor], batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return self.network.apply(weights, batch)[0]

    @cached_property
    def _any_shape(self) -> Callable[..., dict[str, Tensor]]:
        if not backend.ON_TENSORFLOW:
            return self._forward
        function: Any = backend.compiled(self._forward, xla=False)
        return function.get_concrete_function(self.weights, input_signature(self.network))

    def compiles(self, shape: Shape, windows: int) -> bool:
        if not self.xla or not backend.ON_TENSORFLOW:
            return self.xla  # JAX has no graph for all shapes
        self._windows_seen[shape] += windows
        return self._windows_seen[shape] >= _WINDOWS_WORTH_A_COMPILE

    def run(self, batch: Batch, compiled: bool) -> Batch:
        outputs = (self._compiled if compiled else self._any_shape)(self.weights, batch)
        return {name: np.asarray(output) for name, output in outputs.items()}
