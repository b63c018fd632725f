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

    def __init__(self, network: Network, xla: bool, frozen: bool = False) -> None:
        """A `frozen` network never changes, so its weights are compiled in, which is quicker."""
        self.network = network
        self.xla = xla
        self.on_cpu = backend.on_cpu()
        self._expected: set[Shape] = set()
        self._single_calls = 0
        self._windows_seen: Counter[Shape] = Counter()
        self._graphs = {False: self._graph(False, False), True: self._graph(True, frozen)}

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

    def _graph(self, compiled: bool, frozen: bool) -> Callable[[Batch], dict[str, Tensor]]:
        network, variables = self.network, self.network.named_variables().values()
        if not backend.ON_TENSORFLOW:
            apply = backend.compiled(lambda *inputs: network.apply(*inputs)[0], compiled)
            return lambda batch: apply([variable.value for variable in variables], batch)
        tf = backend.tf

        def forward(batch: dict[str, Tensor]) -> dict[str, Tensor]:
            if not frozen:
                return network(batch)
            with tf.init_scope():
                arrays = [variable.numpy() for variable in variables]
            return network.apply([tf.constant(array) for array in arrays], batch)[0]

        graph = backend.compiled_for_batches(forward, compiled)
        # Left to itself, a graph takes a fifth of a millisecond longer to convert its arguments.
        return lambda batch: graph({name: tf.constant(array) for name, array in batch.items()})
