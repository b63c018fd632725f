"""Choosing the few padded shapes that XLA will compile for training."""

import numpy as np

_MOST_BUCKETS = 5  # each costs some 15 s and 150 MB
_TOKENS_WORTH_A_COMPILE = 300_000
_TOKEN_COSTS = np.array([1, 0.4])  # a question passes through fewer layers than a context
_REFINEMENTS = 4


def choose_buckets(lengths: np.ndarray) -> np.ndarray:
    """(context, question) sizes that leave little padding round (n, 2) `lengths`, smallest first.

    Starts with the one bucket that holds everything, and adds the one that saves most. After each
    addition, every bucket in turn moves to where it saves most beside the others.
    """
    largest = lengths.max(0)
    steps = np.array([8, 4])
    rounded = np.minimum(-(-lengths // steps) * steps, largest)
    codes, counts = np.unique(rounded[:, 0] << 16 | rounded[:, 1], return_counts=True)
    sizes = np.stack([codes >> 16, codes & 0xFFFF], 1)
    fits = (sizes[:, None] <= sizes[None]).all(2)  # (held, holder)
    costs = np.where(fits, sizes @ _TOKEN_COSTS, largest @ _TOKEN_COSTS)

    def savings(beside: list[int]) -> np.ndarray:
        now = costs[:, beside].min(1, initial=largest @ _TOKEN_COSTS, keepdims=True)
        return counts @ np.maximum(now - costs, 0)

    chosen: list[int] = []
    while len(chosen) + 1 < _MOST_BUCKETS and savings(chosen).max() >= _TOKENS_WORTH_A_COMPILE:
        chosen.append(int(savings(chosen).argmax()))
        for _ in range(_REFINEMENTS * len(chosen)):
            chosen = [*chosen[1:], int(savings(chosen[1:]).argmax())]
    buckets = np.vstack([sizes[chosen], largest])
    return buckets[np.argsort(buckets @ _TOKEN_COSTS)]


def assign_buckets(lengths: np.ndarray, buckets: np.ndarray) -> np.ndarray:
    """The index of the smallest bucket that holds each row."""
    return (lengths[:, None] <= buckets).all(2).argmax(1)
