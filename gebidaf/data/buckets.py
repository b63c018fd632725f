"""Choosing the few padded shapes that XLA will compile for training."""

import numpy as np

MOST_BUCKETS = 7
TOKENS_WORTH_A_COMPILE = 300_000


def choose_buckets(lengths: np.ndarray) -> np.ndarray:
    """(context, question) sizes that leave little padding round (n, 2) `lengths`, smallest first.

    Starts with the one bucket that holds everything, and greedily adds the one that saves most.
    """
    largest = lengths.max(0)
    steps = np.array([8, 4])
    rounded = np.minimum(-(-lengths // steps) * steps, largest)
    codes, counts = np.unique(rounded[:, 0] << 16 | rounded[:, 1], return_counts=True)
    sizes = np.stack([codes >> 16, codes & 0xFFFF], 1)
    fits = (sizes[:, None] <= sizes[None]).all(2)  # (held, holder)
    chosen = [largest]
    costs = np.full(len(sizes), largest.sum())
    while len(chosen) < MOST_BUCKETS:
        gains = np.maximum(costs[:, None] - sizes.sum(1), 0) * fits
        savings = counts @ gains
        if savings.max() < TOKENS_WORTH_A_COMPILE:
            break
        chosen.append(sizes[savings.argmax()])
        costs -= gains[:, savings.argmax()]
    return np.array(sorted(chosen, key=sum))


def assign_buckets(lengths: np.ndarray, buckets: np.ndarray) -> np.ndarray:
    """The index of the smallest bucket that holds each row."""
    return (lengths[:, None] <= buckets).all(2).argmax(1)
