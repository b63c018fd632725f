"""QANet's encoder block, without position encoding, as the second paper uses it."""

import random
from typing import Any

import keras
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers.attention import MultiHeadSelfAttention
from gebidaf.layers.base import Block, dense, layer_norm
from gebidaf.layers.dropout import Dropout

INNER_WIDTH = 128
HEADS = 8


class SeparableConvolution(keras.layers.Layer):
    """ReLU(W y_t + b), where y_t = sum over i of d_i * x_(t + i - k // 2), channel by channel.

    Padding reads as zeros, as what lies beyond the text's edge does.
    """

    def __init__(self, width: int, kernel_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        initializer = keras.initializers.RandomNormal(stddev=kernel_size**-0.5)
        self.depthwise = self.add_weight((kernel_size, width), initializer, name="depthwise")
        self.pointwise = dense(width, "pointwise", "relu")

    def build(self, inputs_shape: tuple[int, ...]) -> None:
        self.pointwise.build(inputs_shape)

    def call(self, inputs: Tensor, mask: Tensor) -> Tensor:
        kernel_size, length = self.depthwise.shape[0], ops.shape(inputs)[1]
        edges = ((0, 0), (kernel_size // 2, kernel_size // 2), (0, 0))
        padded = ops.pad(inputs * ops.cast(mask, inputs.dtype)[:, :, None], edges)
        # A sum of shifted copies: XLA's grouped convolution is far slower on a CPU.
        taps = [padded[:, i : i + length] * self.depthwise[i] for i in range(kernel_size)]
        return self.pointwise(sum(taps[1:], taps[0]))


class EncoderBlock(Block):
    """x = x + f(LayerNorm(x)), for each convolution f, then self-attention, then feed-forward.

    The block is 128 wide inside, so a linear layer leads into it and another out of it.
    """

    def __init__(self, width: int, convolutions: int, kernel_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.project_in = dense(INNER_WIDTH, "project_in")
        self.mixers = [
            SeparableConvolution(INNER_WIDTH, kernel_size, name=f"convolution_{i}")
            for i in range(convolutions)
        ] + [MultiHeadSelfAttention(INNER_WIDTH, HEADS, name="attention")]
        self.norms = [layer_norm(f"norm_{i}") for i in range(convolutions + 2)]
        self.hidden = dense(INNER_WIDTH, "hidden", "relu")
        self.feed_forward = dense(INNER_WIDTH, "feed_forward")
        self.project_out = dense(width, "project_out")

        # No residual spans the block, so it starts out near a projection that keeps its input:
        # one seed makes the two kernels each other's transpose, and the branches are faint.
        seed = random.randrange(2**31)  # as Keras draws its own, so the run's seed decides it
        self.project_in.kernel_initializer = keras.initializers.Orthogonal(1.5, seed)
        self.project_out.kernel_initializer = keras.initializers.Orthogonal(0.75, seed)
        for norm in self.norms:
            norm.gamma_initializer = keras.initializers.Constant(0.05)

    def call(self, inputs: Tensor, mask: Tensor, drop: Dropout) -> Tensor:
        stream = self.project_in(inputs)
        for norm, mix in zip(self.norms, self.mixers, strict=False):
            stream += drop(mix(norm(stream), mask))
        stream += drop(self.feed_forward(self.hidden(self.norms[-1](stream))))
        return self.project_out(stream)
