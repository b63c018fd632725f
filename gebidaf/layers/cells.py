"""GRU and LSTM recurrences over projected inputs, with gradients written out by hand.

Automatic gradients of a scan accumulate every weight's gradient at every step. Here the backward
scan carries only the state's gradient, and the weights' gradients are single products after it.

All sequences are (time, batch, width). `mask` is (time, batch, 1), and where it is 0 the state
passes through. Gates are in Keras's order. Each step keeps its gates in memory: fused into the
state's update, XLA would compute them one element at a time, at a third of the speed.
"""

from collections.abc import Sequence
from typing import Any

from keras import ops

from gebidaf.backend import Tensor, materialised, scan


def _summed_outer_product(left: Tensor, right: Tensor) -> Tensor:
    left, right = (ops.reshape(side, (-1, side.shape[-1])) for side in (left, right))
    return ops.matmul(ops.transpose(left), right)


def gru(
    projected: Tensor, mask: Tensor, kernel: Tensor, bias: Tensor, reverse: bool, training: bool
) -> Tensor:
    """z = sigmoid(W_z x + U_z h + b_z), the `keep` gate
    r = sigmoid(W_r x + U_r h + b_r), the `reset` gate
    n = tanh(W_n x + b_n + r * (U_n h + c_n)), the candidate
    h = z * h + (1 - z) * n

    `projected` is W x, `kernel` is U, and `bias` is [b_z; b_r; b_n; c_n].
    """
    units = kernel.shape[0]

    def forward(projected: Tensor, mask: Tensor, kernel: Tensor, bias: Tensor) -> list[Tensor]:
        gate_bias, input_bias, recurrent_bias = ops.split(bias, [2 * units, 3 * units])

        def step(states: Sequence[Tensor], now: Sequence[Tensor]) -> Any:
            (state,), (inputs, mask_now) = states, now
            recurrent = ops.matmul(state, kernel)
            gates = ops.sigmoid(inputs[:, : 2 * units] + recurrent[:, : 2 * units] + gate_bias)
            gates = materialised(gates)
            keep, reset = ops.split(gates, 2, 1)
            recalled = recurrent[:, 2 * units :] + recurrent_bias
            candidate = ops.tanh(inputs[:, 2 * units :] + input_bias + reset * recalled)
            new_state = state + mask_now * (1 - keep) * (candidate - state)
            return [new_state], [new_state, state, gates, recalled, candidate][: len(widths)]

        widths = [units, units, 2 * units, units, units] if training else [units]
        return scan(step, [units], widths, [projected, mask], reverse)

    @ops.custom_gradient
    def with_gradient(projected: Tensor, mask: Tensor, kernel: Tensor, bias: Tensor) -> Any:
        outputs, *kept = forward(projected, mask, kernel, bias)

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            transposed = ops.transpose(kernel)

            def step(states: Sequence[Tensor], now: Sequence[Tensor]) -> Any:
                d_output, mask_now, state, gates, recalled, candidate = now
                keep, reset = gates[:, :units], gates[:, units:]
                d_state = states[0] + d_output
                d_update = d_state * mask_now * (1 - keep)
                d_candidate = d_update * (1 - candidate * candidate)
                d_recalled = d_candidate * reset
                d_keep = d_update * (state - candidate) * keep
                d_reset = d_recalled * recalled * (1 - reset)
                d_inputs = ops.concatenate([d_keep, d_reset, d_candidate], 1)
                d_recurrent = ops.concatenate([d_keep, d_reset, d_recalled], 1)
                d_state = d_state - d_update + ops.matmul(d_recurrent, transposed)
                return [d_state], [d_inputs, d_recurrent]

            d_inputs, d_recurrent = scan(
                step, [units], [3 * units] * 2, [upstream, mask, *kept], not reverse
            )
            d_recurrent_bias = ops.sum(d_recurrent, (0, 1))[2 * units :]
            d_bias = ops.concatenate([ops.sum(d_inputs, (0, 1)), d_recurrent_bias])
            d_kernel = _summed_outer_product(kept[0], d_recurrent)
            return d_inputs, ops.zeros_like(mask), d_kernel, d_bias

        return outputs, gradient

    arguments = projected, mask, kernel, bias
    return with_gradient(*arguments) if training else forward(*arguments)[0]


def lstm(
    projected: Tensor, mask: Tensor, kernel: Tensor, bias: Tensor, reverse: bool, training: bool
) -> Tensor:
    """i, f, o = sigmoid(W x + U h + b), the `write`, `keep` and `read` gates
    g = tanh(W_g x + U_g h + b_g), the candidate
    c = f * c + i * g
    h = o * tanh(c)

    `projected` is W x, and `kernel` is U.
    """
    units = kernel.shape[0]

    def split(gates: Tensor) -> list[Tensor]:
        write, keep, half_candidate, read = ops.split(gates, 4, 1)
        return [write, keep, 2 * half_candidate - 1, read]

    def forward(projected: Tensor, mask: Tensor, kernel: Tensor, bias: Tensor) -> list[Tensor]:
        # tanh(x) = 2 sigmoid(2x) - 1, so one sigmoid serves the candidate too.
        slope = ops.cast(
            ops.convert_to_tensor([1] * 2 * units + [2] * units + [1] * units), bias.dtype
        )

        def step(states: Sequence[Tensor], now: Sequence[Tensor]) -> Any:
            (state, cell), (inputs, mask_now) = states, now
            gates = ops.sigmoid(slope * (inputs + ops.matmul(state, kernel) + bias))
            gates = materialised(gates)
            write, keep, candidate, read = split(gates)
            new_cell = cell + mask_now * (write * candidate + (keep - 1) * cell)
            squashed = materialised(ops.tanh(new_cell))
            new_state = state + mask_now * (read * squashed - state)
            return [new_state, new_cell], [new_state, state, cell, gates, squashed][: len(widths)]

        widths = [units, units, units, 4 * units, units] if training else [units]
        return scan(step, [units, units], widths, [projected, mask], reverse)

    @ops.custom_gradient
    def with_gradient(projected: Tensor, mask: Tensor, kernel: Tensor, bias: Tensor) -> Any:
        outputs, *kept = forward(projected, mask, kernel, bias)

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            transposed = ops.transpose(kernel)

            def step(states: Sequence[Tensor], now: Sequence[Tensor]) -> Any:
                d_output, mask_now, cell, gates, squashed = now
                write, keep, candidate, read = split(gates)
                d_state = states[0] + d_output
                d_read = d_state * mask_now * read
                d_cell = states[1] + d_read * (1 - squashed * squashed)
                d_update = d_cell * mask_now
                parts = [
                    d_update * candidate * write * (1 - write),
                    d_update * cell * keep * (1 - keep),
                    d_update * write * (1 - candidate * candidate),
                    d_read * squashed * (1 - read),
                ]
                d_inputs = ops.concatenate(parts, 1)
                d_state = d_state * (1 - mask_now) + ops.matmul(d_inputs, transposed)
                return [d_state, d_cell + d_update * (keep - 1)], [d_inputs]

            [d_inputs] = scan(
                step, [units, units], [4 * units], [upstream, mask, *kept[1:]], not reverse
            )
            d_kernel = _summed_outer_product(kept[0], d_inputs)
            return d_inputs, ops.zeros_like(mask), d_kernel, ops.sum(d_inputs, (0, 1))

        return outputs, gradient

    arguments = projected, mask, kernel, bias
    return with_gradient(*arguments) if training else forward(*arguments)[0]
