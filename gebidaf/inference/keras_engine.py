"""Runs a network on Keras's backend, and compiles a shape once that is worth the wait."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from gebidaf import backend
from gebidaf.backend import Tensor
from gebidaf.data.batches import Batch, Shape, blank_batch
from gebidaf.inference.member import CALLS_BEFORE_COMPILING
from gebidaf.models import Network

# A compile takes seconds. It saves a third of a batch's time, and most of a single question's.
_WINDOWS_WORTH_A_COMPILE = 4000


def input_signature(network: Network) -> dict[str, Any]:
    """TensorFlow's description of a batch of any size."""
    specs = {}
    for name, array in blank_batch(network.architecture).items():
        free_axes = 1 if name.startswith("word_") else 2
        shape = (None,) * free_axes + array.shape[free_axes:]
        specs[name] = backend.tf.TensorSpec(shape, array.dtype, name)
    return specs


class KerasEngine:
    """A one-off answer runs as a plain graph. Repeated or large work waits for XLA."""

    def __init__(self, network: Network, xla: bool) -> None:
        self.network = network
        self.xla = xla
        self.compiled_shapes: set[Shape] = set()
        self._on_cpu = backend.on_cpu()
        self._single_calls = 0
        self._windows_seen: Counter[Shape] = Counter()
        self._graphs: dict[bool, Callable[[Batch], dict[str, Tensor]]] = {}
        self._tracing = threading.Lock()

    def compiles(self, shape: Shape, windows: int) -> bool:
        if not self.xla or not backend.ON_TENSORFLOW:
            return self.xla  # JAX has no graph for all shapes
        if shape.rows == 1:
            self._single_calls += 1
            is_worth_it = self._single_calls > CALLS_BEFORE_COMPILING
        else:
            self._windows_seen[shape] += windows
            is_full = windows > shape.rows // 2
            is_worth_it = is_full and self._windows_seen[shape] >= _WINDOWS_WORTH_A_COMPILE
        if is_worth_it:
            self.compiled_shapes.add(shape)
        return is_worth_it

    def run(self, batch: Batch, compiled: bool) -> Batch:
        with self._executor(compiled):
            with self._tracing:
                if compiled not in self._graphs:
                    self._graphs[compiled] = self._trace(compiled)
            outputs = self._graphs[compiled](batch)
        return {name: np.asarray(output) for name, output in outputs.items()}

    def _executor(self, compiled: bool) -> AbstractContextManager[None]:
        """A scan's many small operations cost less run in order. Threads come from the batches."""
        if compiled or not (backend.ON_TENSORFLOW and self._on_cpu):
            return nullcontext()
        return backend.tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")

    def _trace(self, compiled: bool) -> Callable[[Batch], dict[str, Tensor]]:
        network = self.network
        if not backend.ON_TENSORFLOW:
            apply = backend.compiled(lambda *inputs: network.apply(*inputs)[0], compiled)
            variables = network.named_variables().values()
            return lambda batch: apply([variable.value for variable in variables], batch)
        # One trace serves all shapes: XLA compiles it anew for each, and the plain graph takes any.
        function: Any = backend.compiled(lambda batch: network(batch), compiled)
        return function.get_concrete_function(input_signature(network))
