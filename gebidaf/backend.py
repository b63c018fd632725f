"""What differs between Keras's TensorFlow and JAX backends. Importing this loads the backend."""

from collections.abc import Callable, Sequence
from typing import Any

from gebidaf.environment import prepare_backend

prepare_backend()

import keras  # noqa: E402

from gebidaf.errors import InputError  # noqa: E402

Tensor = Any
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


def device_names() -> list[str]:
    if ON_TENSORFLOW:
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return [device.name for device in devices]
    return [f"{device.device_kind}:{device.id}" for device in jax.local_devices()]
