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

# By cell and `wordwise`: the first bias of each gate, and a gain on the candidate's input kernel.
_STARTS = {
    ("gru", False): ((0, 0, 0, 0), 1),
    ("lstm", False): ((0, 1, 0, 0), 1),
    ("gru", True): ((-1, 0, 0, 0), 1.5),
    ("lstm", True): ((1, -1, 0, 1), 4),
}


class BiRNN(keras.layers.Layer):
    """[forward h_t; backward h_t] of a GRU or an LSTM, whose equations are in cells.py.

    W x_t is computed for all t in one product, so only U h_(t-1) is left inside the scan.
    Outputs at padding mean nothing. The directions are separate scans, which XLA runs side by
    side. A `wordwise` layer starts out forgetful, so that at first h_t depends mostly on x_t.
    """

    def __init__(self, units: int, cell: str, wordwise: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.cell = cell
        self.wordwise = wordwise

    def build(self, inputs_shape: Any) -> None:
        width = self.units * GATES[self.cell]
        biases, gain = _STARTS[self.cell, self.wordwise]
        bias = np.repeat(np.array(biases, np.float32), self.units)
        gains = np.ones(width, np.float32)
        gains[2 * self.units : 3 * self.units] = gain

        def gained(shape: tuple[int, ...], dtype: str) -> Tensor:
            return keras.initializers.GlorotUniform()(shape, dtype) * gains

        self.directions = [
            (
                self.add_weight(
                    (width_of(inputs_shape), width), gained, name=f"{name}_input_kernel"
                ),
                self.add_weight((self.units, width), "orthogonal", name=f"{name}_state_kernel"),
                self.add_weight(bias.shape, lambda shape, dtype: bias, name=f"{name}_bias"),
            )
            for name in ("forward", "backward")
        ]

    def call(self, inputs: Wide, mask: Tensor, training: bool = False) -> Tensor:
        mask = ops.cast(ops.transpose(mask), "float32")[:, :, None]
        recurrence = getattr(cells, self.cell)
        outputs = []
        for reverse, weights in zip((False, True), self.directions, strict=True):
            # Under mixed precision the state stays in float32: that is both exacter and quicker.
            kernel, bias = (ops.cast(weight, "float32") for weight in weights[1:])
            projected = ops.cast(project(inputs, weights[0], time_major=True), "float32")
            outputs.append(recurrence(projected, mask, kernel, bias, reverse, training))
        return ops.transpose(ops.cast(join(*outputs), self.compute_dtype), (1, 0, 2))


class ResidualBiRNN(Block):
    """x + gain * biRNN(LayerNorm(x))."""

    def __init__(self, units: int, cell: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = layer_norm("norm")
        self.rnn = BiRNN(units, cell, name="rnn")
        # A cell's outputs are small beside the stream that they are added to.
        self.gain = self.add_weight((2 * units,), keras.initializers.Constant(3.0), name="gain")

    def call(self, inputs: Tensor, mask: Tensor, drop: Dropout, training: bool) -> Tensor:
        return inputs + self.gain * self.rnn(drop(self.norm(inputs)), mask, training=training)
