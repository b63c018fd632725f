"""Runs a network on Keras's backend."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from gebidaf import backend
from gebidaf.config import Architecture
from gebidaf.data.batches import Batch
from gebidaf.errors import InputError
from gebidaf.inference.planning import Padding
from gebidaf.models.network import Network, build_network

_BACKEND_PROCESS = os.getpid()


class KerasEngine:
    """TensorFlow on a CPU runs one plain graph for all shapes, since a compile would cost more
    than it saves. A GPU and JAX compile a few fixed shapes."""

    def __init__(self, network: Network, xla: bool) -> None:
        self.network, self._xla = network, xla
        self._is_plain_cpu_graph = backend.ON_TENSORFLOW and backend.on_cpu()
        compiles = xla and not self._is_plain_cpu_graph
        self.padding: Padding = "fixed" if compiles else "loose"
        self._variables = list(network.named_variables().values())
        self._forward = backend.compiled_for_batches(self._outputs, compiles)

    @classmethod
    def with_weights(
        cls, architecture: Architecture, weights: Mapping[str, np.ndarray], xla: bool
    ) -> "KerasEngine":
        check_process()
        network = build_network(architecture)
        network.assign(network.ordered(weights))
        return cls(network, xla)

    def __reduce__(self) -> tuple[object, ...]:
        weights = {name: one.numpy() for name, one in self.network.named_variables().items()}
        return KerasEngine.with_weights, (self.network.architecture, weights, self._xla)

    def _outputs(self, batch: Batch, *weights: backend.Tensor) -> dict[str, backend.Tensor]:
        return self.network.apply(weights, batch)[0] if weights else self.network(batch)

    def run(self, batch: Batch, outputs: Sequence[str], alone: bool = False) -> list[np.ndarray]:
        check_process()
        # TensorFlow's graphs read variables by themselves, and JAX's have to be handed them.
        weights = [] if backend.ON_TENSORFLOW else [one.value for one in self._variables]
        with self._executor():
            results = self._forward(batch, *weights)
        return [np.asarray(results[name]) for name in outputs]

    def _executor(self) -> AbstractContextManager[None]:
        """A scan's many small operations cost less run in order. Threads come from the batches."""
        if not self._is_plain_cpu_graph:
            return nullcontext()
        return backend.tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")


def check_process() -> None:
    """A forked process lacks the backend's threads, and would wait for them for ever."""
    if os.getpid() != _BACKEND_PROCESS:
        raise InputError(
            "Keras cannot run in a process that was forked after it loaded; "
            'start processes with the "spawn" method, or export the model to ONNX'
        )
