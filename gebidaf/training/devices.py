"""Where steps run: one device, or several in step through tf.distribute."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from gebidaf import backend
from gebidaf.backend import Tensor, keras
from gebidaf.config import Runtime
from gebidaf.data.batches import Batch
from gebidaf.errors import InputError
from gebidaf.training.step import State, Step


class OneDevice:
    replicas = 1
    local_replicas = range(1)

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.names = backend.device_names()[:1]
        self._on_cpu = backend.on_cpu()

    def parts_per_replica(self, rows: int, length: int) -> int:
        """Parts bound a CPU's memory, and run side by side on its cores.

        An even number leaves no core waiting, and one that divides the rows adds no empty ones.
        """
        rows = math.ceil(rows / self.replicas)
        pairs = rows * length / self.runtime.part_tokens / 2
        if pairs <= 0.25 or not self._on_cpu:
            return 1
        fewest = 2 * math.ceil(pairs)
        counts = range(fewest, fewest * 4 // 3 + 1, 2)
        return min(counts, key=lambda parts: parts * math.ceil(rows / parts))

    def prepare(self, step: Step) -> None:
        self._step = step
        self._run: Any = self._replica_step
        if backend.ON_TENSORFLOW:
            self._run = backend.compiled(self._replica_step, xla=False)

    def _sum_over_replicas(self, values: Any) -> Any:
        return values

    def _replica_step(
        self, state: State, parts: Sequence[Batch], rates: Tensor, stop: Tensor
    ) -> tuple[State, Tensor]:
        shares = [self._step.gradients(part, state.weights) for part in parts]
        total = keras.tree.map_structure(lambda first, *rest: sum(rest, first), *shares)
        total, stop = self._sum_over_replicas((total, stop))
        state, norm = self._step.update(state, total, rates)
        return state, keras.ops.stack([total.loss, norm, stop])

    def place(self, state: State) -> Any:
        """The state in the form that `step` takes and returns."""
        return state

    def fetch(self, placed: Any) -> State:
        return placed

    def step(
        self, placed: Any, parts: list[Batch], rates: np.ndarray, stop: bool
    ) -> tuple[Any, Any]:
        """The next state, and the loss, the gradient's norm and how many replicas want to stop."""
        state, report = self._run(placed, parts, rates, np.array(stop, np.float32))
        return state, np.asarray(report).tolist()

    def from_chief(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """The chief's values of `arrays`, which share one dtype."""
        return arrays


class Distributed(OneDevice):
    """Every replica holds the state, and applies the same update to the summed gradients."""

    def __init__(self, runtime: Runtime, strategy: Any) -> None:
        super().__init__(runtime)
        self.strategy = strategy
        self.names = list(strategy.extended.worker_devices)
        self.replicas = strategy.num_replicas_in_sync
        ids = self._spread(lambda context: int(context.replica_id_in_sync_group))
        first = strategy.experimental_local_results(ids)[0]
        self.local_replicas = range(first, first + len(self.names))

    def _spread(self, make: Any) -> Any:
        return self.strategy.experimental_distribute_values_from_function(make)

    def _on_replicas(self, function: Any) -> Any:
        return backend.compiled(lambda *args: self.strategy.run(function, args), xla=False)

    def prepare(self, step: Step) -> None:
        self._step = step
        self._run = self._on_replicas(self._replica_step)

    def _sum_over_replicas(self, values: Any) -> Any:
        placed = keras.tree.map_structure(backend.tf.identity, values)  # on the replica's device
        return backend.tf.distribute.get_replica_context().all_reduce("sum", placed)

    def place(self, state: State) -> Any:
        return self._spread(lambda context: state)

    def fetch(self, placed: Any) -> State:
        return self.strategy.experimental_local_results(placed)[0]

    def step(
        self, placed: Any, parts: list[Batch], rates: np.ndarray, stop: bool
    ) -> tuple[Any, Any]:
        first, count = self.local_replicas.start, len(self.local_replicas)
        own = self._spread(lambda context: parts[context.replica_id_in_sync_group - first :: count])
        try:
            state, report = self._run(placed, own, rates, np.array(stop, np.float32))
        except (backend.tf.errors.UnavailableError, backend.tf.errors.AbortedError):
            raise InputError("another worker is gone; start them all again to resume") from None
        return state, np.asarray(self.fetch(report)).tolist()

    def from_chief(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        def own(context: Any) -> list[Tensor]:
            is_first = context.replica_id_in_sync_group == 0
            return [backend.tf.constant(array if is_first else 0 * array) for array in arrays]

        summed = self._on_replicas(self._sum_over_replicas)(self._spread(own))
        return [np.asarray(tensor) for tensor in self.fetch(summed)]


def open_devices(runtime: Runtime) -> OneDevice:
    """Call this before any other use of the backend."""
    kind = runtime.strategy
    if kind == "auto":
        kind = "multi_worker" if os.environ.get("TF_CONFIG") else "single"
    if kind == "single":
        return OneDevice(runtime)
    if not backend.ON_TENSORFLOW:
        raise InputError(f"strategy={kind} needs the TensorFlow backend")
    tf = backend.tf
    if runtime.cpu_replicas > 1:
        logical = [tf.config.LogicalDeviceConfiguration()] * runtime.cpu_replicas
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0], logical
        )
    if kind == "mirrored":
        return Distributed(runtime, tf.distribute.MirroredStrategy(backend.device_names()))
    return Distributed(runtime, tf.distribute.MultiWorkerMirroredStrategy())
