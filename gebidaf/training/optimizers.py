"""Optimizers as pure functions of the weights.

Keras's own cannot be applied statelessly on TensorFlow, and a checkpoint would depend on the
layout of their variables. The tests hold these to Keras's results.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from keras import ops

from gebidaf.backend import Tensor


class Rule(NamedTuple):
    slots: int
    update: Callable[[Tensor, list[Tensor], Tensor], tuple[Tensor, list[Tensor]]]
    """(gradient, slots, `bias_correction`) to (direction, new slots)."""
    orthogonal_blocks: int = 0
    """Muon: the direction's groups of columns that are then orthogonalised, each on its own."""


def bias_correction(step: int) -> float:
    """Adam's, for a step counted from 1."""
    return (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)


def _adam(gradient: Tensor, slots: list[Tensor], correction: Tensor) -> tuple[Tensor, list[Tensor]]:
    mean = 0.9 * slots[0] + 0.1 * gradient
    square = 0.999 * slots[1] + 0.001 * gradient * gradient
    return correction * mean / (ops.sqrt(square) + 1e-8), [mean, square]


def _adadelta(
    gradient: Tensor, slots: list[Tensor], correction: Tensor
) -> tuple[Tensor, list[Tensor]]:
    square = 0.9 * slots[0] + 0.1 * gradient * gradient
    direction = gradient * ops.sqrt((slots[1] + 1e-6) / (square + 1e-6))
    return direction, [square, 0.9 * slots[1] + 0.1 * direction * direction]


def _nesterov(
    gradient: Tensor, slots: list[Tensor], correction: Tensor
) -> tuple[Tensor, list[Tensor]]:
    momentum = 0.95 * slots[0] + gradient
    return gradient + 0.95 * momentum, [momentum]


def _as_wide_blocks(matrix: Tensor, blocks: int) -> tuple[Tensor, tuple[int, ...]]:
    """A stack of its groups of columns, each laid on its long side, and the axes that undo that."""
    rows, columns = matrix.shape
    order, back = ((1, 2, 0), (2, 0, 1)) if rows * blocks > columns else ((1, 0, 2), (1, 0, 2))
    return ops.transpose(ops.reshape(matrix, (rows, blocks, -1)), order), back


def _orthogonalised(wide: Tensor) -> Tensor:
    """Newton-Schulz on a stack of wide matrices, scaled to the size of Adam's updates."""
    norms = ops.sqrt(ops.sum(wide * wide, (1, 2), keepdims=True)) + 1e-7
    wide = ops.cast(wide / norms, "bfloat16")  # the iteration is rough, and twice as fast so
    for _ in range(5):
        gram = ops.matmul(wide, ops.swapaxes(wide, 1, 2))
        wide = 3.4445 * wide + ops.matmul(2.0315 * ops.matmul(gram, gram) - 4.775 * gram, wide)
    return ops.cast(wide, "float32") * 0.2 * wide.shape[2] ** 0.5


def is_matrix(name: str, shape: tuple[int, ...]) -> bool:
    """Whether a weight maps one layer to another, unlike a table, a bias or a narrow head."""
    return name.endswith("kernel") and len(shape) == 2 and min(shape) >= 16


def rule_for(optimizer: str, name: str, shape: tuple[int, ...], gates: int) -> Rule:
    if optimizer == "adadelta":
        return Rule(2, _adadelta)
    if optimizer == "muon" and is_matrix(name, shape):
        is_recurrent = name.endswith(("input_kernel", "state_kernel"))  # one matrix for each gate
        return Rule(1, _nesterov, gates if is_recurrent else 1)
    return Rule(2, _adam)


def descend(
    rules: Sequence[Rule],
    gradients: Sequence[Tensor],
    slots: Sequence[list[Tensor]],
    correction: Tensor,
) -> tuple[list[Tensor], list[list[Tensor]]]:
    """Each weight's direction and new slots."""
    steps = zip(rules, gradients, slots, strict=True)
    updates = [rule.update(gradient, own, correction) for rule, gradient, own in steps]
    directions = [direction for direction, _ in updates]

    # Blocks of one size are orthogonalised together, which compiles in a third of the time.
    by_size = defaultdict(list)
    for index, rule in enumerate(rules):
        if rule.orthogonal_blocks:
            stack, back = _as_wide_blocks(directions[index], rule.orthogonal_blocks)
            by_size[tuple(stack.shape[1:])].append((index, stack, back))
    for members in by_size.values():
        remaining = _orthogonalised(ops.concatenate([stack for _, stack, _ in members]))
        for index, stack, back in members:
            own, remaining = remaining[: stack.shape[0]], remaining[stack.shape[0] :]
            directions[index] = ops.reshape(ops.transpose(own, back), gradients[index].shape)
    return directions, [new_slots for _, new_slots in updates]
