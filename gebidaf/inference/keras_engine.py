"""Runs a network on Keras's backend, and compiles a shape once that is worth the wait."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from gebidaf import backend
from gebidaf.backend import Tensor
from gebidaf.data.batches import Batch, Shape
from gebidaf.models import Network

# A compile takes seconds. It saves a quarter of a batch's time, and most of a single question's.
_WINDOWS_WORTH_A_COMPILE = 4000
_CALLS_BEFORE_COMPILING = 2


class KerasEngine:
    """A one-off answer runs as a plain graph. Repeated or large work waits for XLA."""

    def __init__(self, network: Network, xla: bool) -> None:
        self.network = network
        self.xla = xla
        self.on_cpu = backend.on_cpu()
        self._expected: set[Shape] = set()
        self._single_calls = 0
        self._windows_seen: Counter[Shape] = Counter()
        self._graphs = {compiled: self._graph(compiled) for compiled in (False, True)}

    def compiles(self, shape: Shape, windows: int) -> bool:
        # JAX has no graph for all shapes.
        if not self.xla or not backend.ON_TENSORFLOW or shape in self._expected:
            return self.xla
        if shape.rows == 1:
            self._single_calls += 1
            return self._single_calls > _CALLS_BEFORE_COMPILING
        self._windows_seen[shape] += windows
        return self._windows_seen[shape] >= _WINDOWS_WORTH_A_COMPILE

    def expect(self, shape: Shape) -> None:
        self._expected.add(shape)

    def run(self, batch: Batch, compiled: bool) -> Batch:
        with self._executor(compiled):
            outputs = self._graphs[compiled](batch)
        return {name: np.asarray(output) for name, output in outputs.items()}

    def _executor(self, compiled: bool) -> AbstractContextManager[None]:
        """A scan's many small operations cost less run in order. Threads come from the batches."""
        if compiled or not (backend.ON_TENSORFLOW and self.on_cpu):
            return nullcontext()
        return backend.tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")

    def _graph(self, compiled: bool) -> Callable[[Batch], dict[str, Tensor]]:
        network = self.network
        if not backend.ON_TENSORFLOW:
            apply = backend.compiled(lambda *inputs: network.apply(*inputs)[0], compiled)
            variables = network.named_variables().values()
            return lambda batch: apply([variable.value for variable in variables], batch)
        graph = backend.compiled_for_batches(lambda batch: network(batch), compiled)
        # Left to itself, a graph takes a fifth of a millisecond longer to convert its arguments.
        return lambda batch: graph({name: backend.tf.constant(x) for name, x in batch.items()})
