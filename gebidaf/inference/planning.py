"""Which windows are read together, and the shape that they are padded to."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from gebidaf.config import Reading
from gebidaf.data.batches import Batch, Shape
from gebidaf.environment import usable_cores

_SIZES = (64, 104, 128, 160, 200, 256, 320)
"""Few, since each is a wait for the compiler."""
_MOST_READ_SINGLY = 4
_COMPILED_CPU_TOKENS = 2048
"""Compiled, a batch this small is nearly as quick for each row as a large one."""
_MOST_THREADS = 6


class Engine(Protocol):
    """Whatever runs the network."""

    on_cpu: bool

    def compiles(self, shape: Shape, windows: int) -> bool:
        """Whether these windows should be padded to exactly this shape, and run compiled."""

    def expect(self, shape: Shape) -> None:
        """Much work of this shape is to come."""

    def run(self, batch: Batch, compiled: bool) -> Batch: ...


class Job(NamedTuple):
    windows: np.ndarray
    """Their indices."""
    shape: Shape
    compiled: bool


def threads() -> int:
    return min(usable_cores(), _MOST_THREADS)


def fixed_shapes(reading: Reading, singly: bool, on_cpu: bool) -> list[Shape]:
    """The shapes that may be compiled, shortest first."""
    tokens = min(reading.batch_tokens, _COMPILED_CPU_TOKENS) if on_cpu else reading.batch_tokens
    return [
        Shape(1 if singly else max(tokens // size, 1), size, reading.question_len)
        for size in [*(size for size in _SIZES if size < reading.context_len), reading.context_len]
    ]


def plan(lengths: np.ndarray, asked: np.ndarray, reading: Reading, engine: Engine) -> Iterator[Job]:
    """`lengths` and `asked` count each window's tokens and its question's."""
    singly = len(lengths) <= _MOST_READ_SINGLY
    shapes = fixed_shapes(reading, singly, engine.on_cpu)
    fitting = np.searchsorted([shape.context for shape in shapes], lengths)
    counts = np.bincount(fitting, minlength=len(shapes)).tolist()
    worthwhile = [n > 0 and engine.compiles(s, n) for s, n in zip(shapes, counts, strict=True)]
    compiled = np.array(worthwhile)[fitting]

    # Longest first, so that the next size down fills each size's last batch.
    rest = np.flatnonzero(compiled)[np.argsort(-lengths[compiled], kind="stable")]
    while len(rest):
        shape = shapes[fitting[rest[0]]]
        yield Job(rest[: shape.rows], shape, True)
        rest = rest[shape.rows :]
    if not compiled.all():
        # Sizes go up in steps, since oneDNN builds and keeps megabytes of kernels for each shape.
        steps = (2, 2) if singly else (8, 4)
        sizes = -(-np.stack([lengths, np.maximum(asked, 1)], 1) // steps) * steps
        yield from _loose_jobs(np.flatnonzero(~compiled), sizes, reading.batch_tokens)


def _loose_jobs(windows: np.ndarray, sizes: np.ndarray, batch_tokens: int) -> Iterator[Job]:
    """Each is padded as far as it needs. The last ones shrink, so that the threads end together."""
    rest = windows[np.lexsort(-sizes[windows].T[::-1])]
    tokens_left, sharers = sizes[windows, 0].sum(), threads()
    while len(rest):
        tokens = np.clip(tokens_left // sharers, batch_tokens // 3, batch_tokens)
        chosen, rest = np.split(rest, [max(tokens // sizes[rest[0], 0], 1)])
        tokens_left -= sizes[chosen, 0].sum()
        yield Job(chosen, Shape(len(chosen), *sizes[chosen].max(0).tolist()), False)
