"""What the layers share."""

from typing import Any

import keras
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.mixtures import Wide, project, width_of

MASKED_LOGIT = -1e9


class Block(keras.layers.Layer):
    """A layer made of other layers, which size their weights at the first call."""

    def build(self, *args: object) -> None:
        """Being defined, this keeps Keras from tracing `call` once more for every level."""


class Dense(keras.layers.Dense):
    def build(self, inputs_shape: Any) -> None:
        super().build((width_of(inputs_shape),))

    def _assert_input_compatibility(self, inputs: Wide) -> None:
        """Keras would admit a single tensor only."""

    def call(self, inputs: Wide) -> Tensor:
        outputs = project(inputs, self.kernel)
        return self.activation(outputs + self.bias if self.use_bias else outputs)


def dense(units: int, name: str, activation: str | None = None, bias: bool = True) -> Dense:
    return Dense(units, activation, use_bias=bias, name=name)


class LayerNorm(keras.layers.LayerNormalization):
    """Over the last axis, in two passes where Keras's takes three."""

    def call(self, inputs: Tensor) -> Tensor:
        centred = ops.cast(inputs, "float32")
        centred -= ops.mean(centred, -1, keepdims=True)
        scale = ops.rsqrt(ops.mean(centred * centred, -1, keepdims=True) + self.epsilon)
        return ops.cast(centred * scale * self.gamma + self.beta, self.compute_dtype)


def layer_norm(name: str) -> LayerNorm:
    return LayerNorm(epsilon=1e-5, name=name)


class BatchNorm(keras.layers.BatchNormalization):
    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        """Masks are arguments here, so none rides on the output."""


def mask_logits(logits: Tensor, mask: Tensor) -> Tensor:
    return ops.where(mask, logits, ops.cast(MASKED_LOGIT, logits.dtype))


def masked_softmax(logits: Tensor, mask: Tensor, axis: int = -1) -> Tensor:
    return ops.softmax(mask_logits(logits, mask), axis)
