"""The fused bidirectional GRU and LSTM."""

from typing import Any

import keras
import numpy as np
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers import cells
from gebidaf.layers.base import Block, join, layer_norm
from gebidaf.layers.dropout import Dropout


class BiRNN(keras.layers.Layer):
    """Projects all steps in one product, then scans. Outputs at padding mean nothing.

    The directions are separate scans, which XLA runs side by side with no reversed copies.
    """

    def __init__(self, units: int, cell: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.cell = cell

    def build(self, inputs_shape: tuple[int, ...]) -> None:
        width = self.units * (3 if self.cell == "gru" else 4)
        bias = np.zeros((4, self.units))
        bias[1] = self.cell == "lstm"  # start out remembering
        self.directions = [
            (
                self.add_weight((inputs_shape[-1], width), name=f"{name}_input_kernel"),
                self.add_weight((self.units, width), "orthogonal", name=f"{name}_state_kernel"),
                self.add_weight((bias.size,), lambda shape, dtype: bias.ravel(), name=f"{name}_bias"),
            )
            for name in ("forward", "backward")
        ]

    def call(self, inputs: Tensor, real: Tensor, training: bool = False) -> Tensor:
        inputs = ops.transpose(inputs, (1, 0, 2))  # (time, batch, width)
        real = ops.cast(ops.transpose(real), inputs.dtype)[:, :, None]
        recurrence = getattr(cells, self.cell)
        outputs = []
        for reverse, weights in zip((False, True), self.directions, strict=True):
            input_kernel, kernel, bias = (ops.cast(weight, inputs.dtype) for weight in weights)
            projected = ops.matmul(inputs, input_kernel)
            outputs.append(recurrence(projected, real, kernel, bias, reverse, training))
        return ops.transpose(join(*outputs), (1, 0, 2))


class ResidualBiRNN(Block):
    """A biRNN with layer norm before it and a residual round it."""

    def __init__(self, units: int, cell: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = layer_norm("norm")
        self.rnn = BiRNN(units, cell, name="rnn")

    def call(self, inputs: Tensor, real: Tensor, drop: Dropout) -> Tensor:
        return inputs + self.rnn(drop(self.norm(inputs)), real)
