"""Which windows are read together, and the shape that they are padded to."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from gebidaf.config import Reading
from gebidaf.data.batches import Batch, Shape
from gebidaf.environment import usable_cores

LOGITS = ("start_logits", "end_logits")
_MOST_THREADS = 6
_USUAL_QUESTION = 32

Padding = Literal["fixed", "loose", "none"]
"""To a few fixed shapes, for a compiler; as far as a batch needs; or each window on its own."""


class Engine(Protocol):
    """Whatever runs the network."""

    padding: Padding

    def run(self, batch: Batch, outputs: Sequence[str], alone: bool = False) -> list[np.ndarray]:
        """`alone` says that no other batch of the same call runs beside this one."""


class Job(NamedTuple):
    windows: np.ndarray
    """Their indices."""
    shape: Shape


def threads() -> int:
    return min(usable_cores(), _MOST_THREADS)


def plan_jobs(sizes: np.ndarray, reading: Reading, padding: Padding) -> list[Job]:
    """`sizes` has each window's context and question size."""
    sizes = np.maximum(sizes, 2)  # Keras warns of a softmax over one column.
    if padding == "none":
        return [
            Job(np.array([index]), Shape(1, *size)) for index, size in enumerate(sizes.tolist())
        ]
    if padding == "fixed":
        return list(_fixed_jobs(sizes, reading))
    # Sizes go up in steps, since oneDNN builds and keeps megabytes of kernels for each shape.
    steps = (2, 2) if len(sizes) == 1 else (8, 4)
    return list(_loose_jobs(-(-sizes // steps) * steps, reading.batch_tokens))


def _fixed_jobs(sizes: np.ndarray, reading: Reading) -> Iterator[Job]:
    """Contexts are padded to a power of two, and questions to one of two sizes."""
    contexts = 2 ** np.ceil(np.log2(np.maximum(sizes[:, 0], 128))).astype(int)
    longest = max(reading.question_len, 2)
    usual = min(_USUAL_QUESTION, longest)
    padded = np.stack([contexts, np.where(sizes[:, 1] <= usual, usual, longest)], 1)
    for context, question in np.unique(padded, axis=0).tolist():
        windows = np.flatnonzero((padded == (context, question)).all(1))
        rows = 1 if len(sizes) == 1 else max(reading.batch_tokens // context, 1)
        for first in range(0, len(windows), rows):
            yield Job(windows[first : first + rows], Shape(rows, context, question))


def _loose_jobs(sizes: np.ndarray, batch_tokens: int) -> Iterator[Job]:
    """Each is padded as far as it needs. The last ones shrink, so that the threads end together."""
    rest = np.lexsort(-sizes.T[::-1])
    tokens_left, sharers = int(sizes[:, 0].sum()), threads()
    while len(rest):
        tokens = min(max(tokens_left // sharers, batch_tokens // 8), batch_tokens)
        rows = max(tokens // sizes[rest[0], 0], 1)
        chosen, rest = rest[:rows], rest[rows:]
        tokens_left -= int(sizes[chosen, 0].sum())
        yield Job(chosen, Shape(len(chosen), *sizes[chosen].max(0).tolist()))
