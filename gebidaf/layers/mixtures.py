"""Concatenations that keep their attended parts unmultiplied.

Attention over the question gives each of n context tokens a mixture of only m vectors. A linear
map of that is the same mixture of the m mapped vectors, and m is about a tenth of n. This spares
GE-BiDAF a fifth of its arithmetic, and changes no result.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

from keras import ops

from gebidaf.backend import Tensor


class Mixture(NamedTuple):
    weights: Tensor
    """(batch, n, m)"""
    values: Tensor
    """(batch, m, width)"""


Wide = Any
"""A (batch, n, width) tensor, a `Mixture`, or a list of these that stand side by side."""


def _parts(wide: Wide) -> list[Any]:
    return list(wide) if isinstance(wide, list) else [wide]


def _vectors(part: Any) -> Any:
    return part.values if isinstance(part, Mixture) else part


def _split(tensor: Tensor, like: Wide, axis: int) -> list[Tensor]:
    *ends, _ = accumulate(_vectors(part).shape[-1] for part in _parts(like))
    return ops.split(tensor, ends, axis) if ends else [tensor]


def _total(terms: list[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])


def width_of(shapes: Any) -> int:
    """From the shapes of a `Wide`, as Keras hands them to `build`."""
    return sum(_vectors(shape)[-1] for shape in _parts(shapes))


def join(*tensors: Tensor, axis: int = -1) -> Tensor:
    return ops.concatenate(tensors, axis) if len(tensors) > 1 else tensors[0]


def multiplied(wide: Wide) -> Tensor:
    """The tensor that `wide` stands for."""
    return join(*(ops.matmul(*p) if isinstance(p, Mixture) else p for p in _parts(wide)))


def map_vectors(function: Callable[[Tensor], Tensor], wide: Wide) -> Wide:
    """Applies to each part a function that is linear and the same at every step."""
    if isinstance(wide, list):
        return [map_vectors(function, part) for part in wide]
    if isinstance(wide, Mixture):
        return Mixture(wide.weights, function(wide.values))
    return function(wide)


def mix(weights: Tensor, wide: Wide) -> list[Any]:
    """(batch, k, n) `weights` times `wide`."""
    return [
        Mixture(ops.matmul(weights, part.weights), part.values)
        if isinstance(part, Mixture)
        else ops.matmul(weights, part)
        for part in _parts(wide)
    ]


def dot_products(left: Tensor, right: Wide) -> Tensor:
    """(batch, k, width) and (batch, n, width) to (batch, k, n)."""
    terms = []
    for term, part in zip(_split(left, right, -1), _parts(right), strict=True):
        for factor in reversed(part) if isinstance(part, Mixture) else [part]:
            term = ops.matmul(term, ops.swapaxes(factor, -1, -2))
        terms.append(term)
    return _total(terms)


def bilinear_products(wide: Wide, kernel: Tensor) -> Tensor:
    """wide @ kernel @ wide^T, as (batch, n, n)."""
    terms = []
    for part, columns in zip(_parts(wide), _split(kernel, wide, 1), strict=True):
        if isinstance(part, Mixture):
            scores = dot_products(_product(part.values, ops.transpose(columns)), wide)
            terms.append(dot_products(ops.swapaxes(scores, 1, 2), part.weights))
        else:
            terms.append(dot_products(project(wide, columns), part))
    return _total(terms)


def project(wide: Wide, kernel: Tensor, time_major: bool = False) -> Tensor:
    """A product over the last axis. With `time_major`, the result is (n, batch, units)."""

    def turned(tensor: Tensor) -> Tensor:
        return ops.transpose(tensor, (1, 0, 2)) if time_major else tensor

    terms, tensors, their_rows = [], [], []
    for part, rows in zip(_parts(wide), _split(kernel, wide, 0), strict=True):
        if isinstance(part, Mixture):
            terms.append(turned(ops.matmul(part.weights, _product(part.values, rows))))
        else:
            tensors.append(part)
            their_rows.append(rows)
    if tensors:
        terms.append(_product(turned(join(*tensors)), join(*their_rows, axis=0)))
    return _total(terms)


def _product(inputs: Tensor, kernel: Tensor) -> Tensor:
    """This traces to a few nodes, where Keras's own takes dozens."""
    outputs = ops.matmul(ops.reshape(inputs, (-1, kernel.shape[0])), kernel)
    return ops.reshape(outputs, (*ops.shape(inputs)[:-1], kernel.shape[1]))
