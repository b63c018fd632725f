"""Optimizers as pure functions of one weight.

Keras's own cannot be applied statelessly on TensorFlow, and a checkpoint would depend on the
layout of their variables. The tests hold these to Keras's results.
"""

from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from gebidaf.backend import Tensor


class Rule(NamedTuple):
    slots: int
    update: Callable[[Tensor, list[Tensor], Tensor], tuple[Tensor, list[Tensor]]]
    """(gradient, slots, `bias_correction`) to (direction, new slots)."""


def bias_correction(step: int) -> float:
    """Adam's, for a step counted from 1."""
    return (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)


def _adam(gradient: Tensor, slots: list[Tensor], correction: Tensor) -> tuple[Tensor, list[Tensor]]:
    mean = 0.9 * slots[0] + 0.1 * gradient
    square = 0.999 * slots[1] + 0.001 * gradient * gradient
    return correction * mean / (ops.sqrt(square) + 1e-8), [mean, square]


def _adadelta(gradient: Tensor, slots: list[Tensor], correction: Tensor) -> tuple[Tensor, list[Tensor]]:
    square = 0.9 * slots[0] + 0.1 * gradient * gradient
    direction = gradient * ops.sqrt((slots[1] + 1e-6) / (square + 1e-6))
    return direction, [square, 0.9 * slots[1] + 0.1 * direction * direction]


def _muon(gradient: Tensor, slots: list[Tensor], correction: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Nesterov momentum, orthogonalised, and scaled to the size of Adam's updates."""
    momentum = 0.95 * slots[0] + gradient
    matrix = gradient + 0.95 * momentum
    is_tall = matrix.shape[0] > matrix.shape[1]
    matrix = ops.transpose(matrix) if is_tall else matrix
    matrix /= ops.sqrt(ops.sum(matrix * matrix)) + 1e-7
    for _ in range(5):  # Newton-Schulz
        gram = ops.matmul(matrix, ops.transpose(matrix))
        matrix = 3.4445 * matrix + ops.matmul(2.0315 * ops.matmul(gram, gram) - 4.775 * gram, matrix)
    matrix *= 0.2 * matrix.shape[1] ** 0.5
    return ops.transpose(matrix) if is_tall else matrix, [momentum]


def is_matrix(name: str, shape: tuple[int, ...]) -> bool:
    """Whether a weight maps one layer to another, unlike a table, a bias or a narrow head."""
    return name.endswith("kernel") and min(shape) >= 16


def rule_for(optimizer: str, name: str, shape: tuple[int, ...]) -> Rule:
    if optimizer == "adadelta":
        return Rule(2, _adadelta)
    if optimizer == "muon" and is_matrix(name, shape):
        return Rule(1, _muon)
    return Rule(2, _adam)
