"""The fused bidirectional GRU and LSTM."""

from typing import Any

import keras
import numpy as np
from keras import ops

from gebidaf.backend import Tensor
from gebidaf.layers import cells
from gebidaf.layers.base import Block, layer_norm
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.mixtures import Wide, join, project, width_of

GATES = {"gru": 3, "lstm": 4}


class BiRNN(keras.layers.Layer):
    """Projects all steps in one product, then scans. Outputs at padding mean nothing.

    The directions are separate scans, which XLA runs side by side with no reversed copies.
    """

    def __init__(self, units: int, cell: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.cell = cell

    def build(self, inputs_shape: Any) -> None:
        width = self.units * GATES[self.cell]
        bias = np.zeros((4, self.units))
        bias[1] = self.cell == "lstm"  # start out remembering
        self.directions = [
            (
                self.add_weight((width_of(inputs_shape), width), name=f"{name}_input_kernel"),
                self.add_weight((self.units, width), "orthogonal", name=f"{name}_state_kernel"),
                self.add_weight(
                    (bias.size,), lambda shape, dtype: bias.ravel(), name=f"{name}_bias"
                ),
            )
            for name in ("forward", "backward")
        ]

    def call(self, inputs: Wide, real: Tensor, training: bool = False) -> Tensor:
        real = ops.cast(ops.transpose(real), "float32")[:, :, None]
        recurrence = getattr(cells, self.cell)
        outputs = []
        for reverse, weights in zip((False, True), self.directions, strict=True):
            # Under mixed precision the state stays in float32: that is both exacter and quicker.
            kernel, bias = (ops.cast(weight, "float32") for weight in weights[1:])
            projected = ops.cast(project(inputs, weights[0], time_major=True), "float32")
            outputs.append(recurrence(projected, real, kernel, bias, reverse, training))
        return ops.transpose(ops.cast(join(*outputs), self.compute_dtype), (1, 0, 2))


class ResidualBiRNN(Block):
    """A biRNN with layer norm before it and a residual round it."""

    def __init__(self, units: int, cell: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = layer_norm("norm")
        self.rnn = BiRNN(units, cell, name="rnn")
        # A cell's outputs are small beside the stream that they are added to.
        self.gain = self.add_weight((2 * units,), keras.initializers.Constant(3.0), name="gain")

    def call(self, inputs: Tensor, real: Tensor, drop: Dropout) -> Tensor:
        return inputs + self.gain * self.rnn(drop(self.norm(inputs)), real)
