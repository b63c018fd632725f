"""What the layers share."""

from typing import Any

import keras
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.mixtures import Mixture, Wide, project, width_of

MASKED_LOGIT = -1e9


class Block(keras.layers.Layer):
    """A layer made of other layers, which size their weights at the first call."""

    def build(self, *args: object) -> None:
        """Without a `build`, Keras would trace `call` an extra time to find the sublayers."""


class Dense(keras.layers.Dense):
    """activation(x W + b), where x may be a `Wide`."""

    def build(self, input_shape: Any) -> None:
        super().build((width_of(input_shape),))

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        """For `summary()`. The parts of a list all run over (batch, time)."""
        axes = 2 if isinstance(input_shape, list | Mixture) else len(input_shape) - 1
        return (*[None] * axes, self.units)

    def _assert_input_compatibility(self, inputs: Wide) -> None:
        """Keras's own check would refuse a list of tensors."""

    def call(self, inputs: Wide) -> Tensor:
        outputs = project(inputs, self.kernel)
        return self.activation(outputs + self.bias if self.use_bias else outputs)


def dense(units: int, name: str, activation: str | None = None, bias: bool = True) -> Dense:
    return Dense(units, activation, use_bias=bias, name=name)


class LayerNorm(keras.layers.LayerNormalization):
    """(x - mean) / sqrt(variance + epsilon) * gamma + beta, in fewer passes than Keras's."""

    def call(self, inputs: Tensor) -> Tensor:
        centred = ops.cast(inputs, "float32")
        centred -= ops.mean(centred, -1, keepdims=True)
        scale = ops.rsqrt(ops.mean(centred * centred, -1, keepdims=True) + self.epsilon)
        return ops.cast(centred * scale * self.gamma + self.beta, self.compute_dtype)


def layer_norm(name: str) -> LayerNorm:
    return LayerNorm(epsilon=1e-5, name=name)


class BatchNorm(keras.layers.BatchNormalization):
    """Keras's own, with its statistics over the batch's tokens where `mask` is true."""

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        """No Keras mask is attached to the output, since our layers take masks as arguments."""


def mask_logits(logits: Tensor, mask: Tensor) -> Tensor:
    return ops.where(mask, logits, ops.cast(MASKED_LOGIT, logits.dtype))


def masked_softmax(logits: Tensor, mask: Tensor, axis: int = -1) -> Tensor:
    return ops.softmax(mask_logits(logits, mask), axis)
