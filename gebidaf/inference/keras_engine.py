"""Runs a network on Keras's backend, and compiles a shape once that is worth the wait."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from gebidaf import backend
from gebidaf.backend import Tensor
from gebidaf.data.batches import Batch, Shape
from gebidaf.inference.member import CALLS_BEFORE_COMPILING
from gebidaf.models import Network

# A compile takes seconds. It saves a third of a batch's time, and most of a single question's.
_WINDOWS_WORTH_A_COMPILE = 4000


class KerasEngine:
    """A one-off answer runs as a plain graph. Repeated or large work waits for XLA."""

    def __init__(self, network: Network, xla: bool) -> None:
        self.network = network
        self.xla = xla
        self._on_cpu = backend.on_cpu()
        self._single_calls = 0
        self._windows_seen: Counter[Shape] = Counter()
        self._graphs = {compiled: self._graph(compiled) for compiled in (False, True)}

    def compiles(self, shape: Shape, windows: int) -> bool:
        if not self.xla or not backend.ON_TENSORFLOW:
            return self.xla  # JAX has no graph for all shapes
        if shape.rows == 1:
            self._single_calls += 1
            return self._single_calls > CALLS_BEFORE_COMPILING
        self._windows_seen[shape] += windows
        return windows > shape.rows // 2 and self._windows_seen[shape] >= _WINDOWS_WORTH_A_COMPILE

    def run(self, batch: Batch, compiled: bool) -> Batch:
        with self._executor(compiled):
            outputs = self._graphs[compiled](batch)
        return {name: np.asarray(output) for name, output in outputs.items()}

    def _executor(self, compiled: bool) -> AbstractContextManager[None]:
        """A scan's many small operations cost less run in order. Threads come from the batches."""
        if compiled or not (backend.ON_TENSORFLOW and self._on_cpu):
            return nullcontext()
        return backend.tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")

    def _graph(self, compiled: bool) -> Callable[[Batch], dict[str, Tensor]]:
        network = self.network
        if not backend.ON_TENSORFLOW:
            apply = backend.compiled(lambda *inputs: network.apply(*inputs)[0], compiled)
            variables = network.named_variables().values()
            return lambda batch: apply([variable.value for variable in variables], batch)
        return backend.compiled_for_batches(lambda batch: network(batch), compiled)
