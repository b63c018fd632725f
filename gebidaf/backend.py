"""What differs between Keras's TensorFlow and JAX backends. Importing this loads the backend."""

import random
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from gebidaf.environment import loading_backend
from gebidaf.errors import InputError
from gebidaf.gpus import report_unusable_gpu

with loading_backend():
    import keras
    from keras.src.backend.common import global_state

Tensor = Any
ops = keras.ops
ON_TENSORFLOW = keras.backend.backend() == "tensorflow"

if ON_TENSORFLOW:
    import tensorflow as tf
elif keras.backend.backend() == "jax":
    import jax
else:
    raise InputError(f"KERAS_BACKEND must be tensorflow or jax, not {keras.backend.backend()}")


def compiled(function: Callable[..., Any], xla: bool) -> Callable[..., Any]:
    """`function` as one graph for each shape of its arguments."""
    if ON_TENSORFLOW:
        return tf.function(function, jit_compile=xla, autograph=False)
    return jax.jit(function) if xla else function


def batch_signature(batch: Mapping[str, Tensor]) -> dict[str, Any]:
    """TensorFlow's description of a batch like this one, of any size."""
    specs = {}
    for name, array in batch.items():
        free_axes = 2 if name.startswith(("context", "question", "piece")) else 1
        shape = (None,) * free_axes + tuple(array.shape[free_axes:])
        specs[name] = tf.TensorSpec(shape, array.dtype, name)
    return specs


def compiled_for_batches(function: Callable[..., Any], xla: bool) -> Callable[..., Any]:
    """`function(batch, *rest)`, traced once for batches of all sizes, which XLA compiles in turn.

    Each trace spared is three seconds and tens of megabytes.
    """
    traceable: Any = compiled(function, xla)
    if not ON_TENSORFLOW:
        return traceable
    graphs: list[Any] = []
    tracing = threading.Lock()

    def call(batch: Mapping[str, Tensor], *rest: Any) -> Any:
        with tracing:
            if not graphs:
                graphs.append(traceable.get_concrete_function(batch_signature(batch), *rest))
        return graphs[0](batch, *rest)

    return call


def differentiate(
    function: Callable[[Sequence[Tensor]], tuple[Tensor, Any]], weights: Sequence[Tensor]
) -> tuple[Tensor, Any, list[Tensor]]:
    """The loss and the extras that `function(weights)` returns, and the loss's gradients."""
    if not ON_TENSORFLOW:
        (loss, extras), gradients = jax.value_and_grad(function, has_aux=True)(weights)
        return loss, extras, list(gradients)
    with tf.GradientTape() as tape:
        tape.watch(weights)
        loss, extras = function(weights)
    gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
    return loss, extras, [tf.convert_to_tensor(gradient) for gradient in gradients]


def scan(
    step: Callable[[Sequence[Tensor], Sequence[Tensor]], tuple[list[Tensor], list[Tensor]]],
    state_widths: list[int],
    output_widths: list[int],
    inputs: list[Tensor],
    reverse: bool,
) -> list[Tensor]:
    """Runs `step(states, inputs now)` over (time, batch, width) inputs, from states of zero.

    On TensorFlow, `keras.ops.scan` takes no unknown lengths and no outputs unlike the states.
    """
    (length, rows, _), dtype = keras.ops.shape(inputs[0]), inputs[0].dtype
    zeros = [keras.ops.zeros((rows, width), dtype) for width in state_widths]
    if not ON_TENSORFLOW:
        return jax.lax.scan(step, zeros, inputs, reverse=reverse)[1]

    def body(index: Tensor, states: list[Tensor], arrays: list[Any]) -> Any:
        time = length - 1 - index if reverse else index
        states, outputs = step(states, [sequence.read(time) for sequence in sequences])
        return index + 1, states, [a.write(time, o) for a, o in zip(arrays, outputs, strict=True)]

    def array_of(width: int) -> Any:
        return tf.TensorArray(dtype, length, element_shape=(inputs[0].shape[1], width))

    sequences = [array_of(sequence.shape[2]).unstack(sequence) for sequence in inputs]
    arrays = [array_of(width) for width in output_widths]
    *_, arrays = tf.while_loop(lambda index, *_: index < length, body, (0, zeros, arrays))
    return [array.stack() for array in arrays]


def materialised(tensor: Tensor) -> Tensor:
    """Has XLA keep `tensor` in memory, and not fuse its making into what follows."""
    if not ON_TENSORFLOW:
        return jax.lax.optimization_barrier(tensor)
    if tf.executing_eagerly() or not tf.__internal__.get_enclosing_xla_context():
        return tensor
    from tensorflow.compiler.tf2xla.python import xla

    return xla.optimization_barrier(tensor)[0]


@contextmanager
def fresh_layers(dtype_policy: str, seed: int) -> Iterator[None]:
    """The layers made inside get the same names and first weights each time.

    Keras numbers unnamed layers through the whole process, and seeds its initializers from
    Python's `random`. Both are put back afterwards, as is the dtype policy.
    """
    policy, random_state = keras.config.dtype_policy(), random.getstate()
    name_counts = global_state.get_global_attribute("object_name_uids", defaultdict(int))
    keras.config.set_dtype_policy(dtype_policy)
    random.seed(seed)
    global_state.set_global_attribute("object_name_uids", defaultdict(int))
    try:
        yield
    finally:
        keras.config.set_dtype_policy(policy)
        random.setstate(random_state)
        global_state.set_global_attribute("object_name_uids", name_counts)


def reserve_one_region() -> None:
    """TensorFlow's CPU allocator never gives a region back, and regions sized for one batch shape
    are too small for the next. This one serves them all, and costs only the pages that get used."""
    if ON_TENSORFLOW and on_cpu():
        tf.raw_ops.Empty(shape=[2**28], dtype=tf.float32, init=False)


def gpu_count() -> int:
    """On TensorFlow this opens no device, so devices can still be configured afterwards."""
    if ON_TENSORFLOW:
        return len(tf.config.list_physical_devices("GPU"))
    return sum(device.platform == "gpu" for device in jax.local_devices())


def device_names() -> list[str]:
    if not gpu_count():
        report_unusable_gpu()
    if ON_TENSORFLOW:
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return [device.name for device in devices]
    return [f"{device.device_kind}:{device.id}" for device in jax.local_devices()]


def on_cpu() -> bool:
    return "cpu" in device_names()[0].lower()
