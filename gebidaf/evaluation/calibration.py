"""Fitting the temperature and the abstention threshold on held-out questions."""

import math
from collections.abc import Sequence

import numpy as np

from gebidaf.inference.decoding import Evidence, decode

LEAST_QUESTIONS = 100
"""With fewer, a fit would be noise, and the model keeps what it had."""
_MOST_QUESTIONS = 2000
_ANSWERABLE_ABSTENTIONS = 0.035


def fit_temperature(
    evidence: Sequence[Evidence], right: Sequence[float], max_ans_len: int
) -> float:
    """The one at which the best span's score best predicts an exact match, by Brier's score."""
    stride = math.ceil(len(evidence) / _MOST_QUESTIONS)
    pairs = [pair for pair in list(zip(evidence, right, strict=True))[::stride] if pair[0].windows]

    def loss(temperature: float) -> float:
        best = ((decode(one, 1, max_ans_len, 0, temperature)[0], hit) for one, hit in pairs)
        return sum((span.probability - hit) ** 2 for span, hit in best)

    temperature = 1.0
    losses = {temperature: loss(temperature)}
    for factor in (1.6, 1.3, 1.15, 1.07, 1.03):
        losses |= {near: loss(near) for near in (temperature / factor, temperature * factor)}
        temperature = min(losses, key=losses.__getitem__)
    return temperature


def best_f1_threshold(margins: np.ndarray, gains: np.ndarray) -> float:
    """`gains` is each question's F1 if answered less its F1 if not."""
    order = np.argsort(-margins, kind="stable")
    order = order[np.isfinite(margins[order])]
    if not len(order):
        return 0.0
    ranked = margins[order]
    cuts = np.concatenate([[ranked[0] + 1], (ranked[:-1] + ranked[1:]) / 2, [ranked[-1] - 1]])
    return float(cuts[np.append(0, gains[order].cumsum()).argmax()])


def answerable_threshold(margins: np.ndarray) -> float:
    """For data without unanswerable questions: one that few answerable ones fall under."""
    return float(np.quantile(margins[np.isfinite(margins)], _ANSWERABLE_ABSTENTIONS))


def calibration_error(scores: Sequence[float], right: Sequence[float], bins: int = 10) -> float:
    """The expected calibration error, over bins of equal width."""
    which = np.minimum(np.multiply(scores, bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, np.subtract(scores, right))).sum() / len(scores))
