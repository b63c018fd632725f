"""Choosing the few padded shapes that XLA will compile for training."""

import numpy as np

_TOKENS_WORTH_A_COMPILE = 400_000
_TOKEN_COSTS = np.array([1, 0.4])  # a question passes through fewer layers than a context
_REFINEMENTS = 4


def choose_buckets(lengths: np.ndarray, examples: float, most: int) -> np.ndarray:
    """(context, question) sizes that leave little padding round (n, 2) `lengths`, smallest first.

    Starts with the one bucket that holds everything, and adds the one that saves most, as long as
    that repays its compile over a run of so many `examples`. After each addition, every bucket in
    turn moves to where it saves most beside the others.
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

    worth = _TOKENS_WORTH_A_COMPILE * len(lengths) / examples
    chosen: list[int] = []
    while len(chosen) + 1 < most and savings(chosen).max() >= worth:
        chosen.append(int(savings(chosen).argmax()))
        for _ in range(_REFINEMENTS * len(chosen)):
            chosen = [*chosen[1:], int(savings(chosen[1:]).argmax())]
    buckets = np.vstack([sizes[chosen], largest])
    return buckets[np.argsort(buckets @ _TOKEN_COSTS)]


def holding_all(lengths: np.ndarray, buckets: np.ndarray) -> np.ndarray:
    """`buckets`, with a larger one if the last is too small: each epoch draws new windows."""
    largest = lengths.max(0)
    if (largest <= buckets[-1]).all():
        return buckets
    return np.vstack([buckets, np.maximum(-(-largest // 16) * 16, buckets[-1])])


def assign_buckets(lengths: np.ndarray, buckets: np.ndarray) -> np.ndarray:
    """The index of the smallest bucket that holds each row."""
    return (lengths[:, None] <= buckets).all(2).argmax(1)
