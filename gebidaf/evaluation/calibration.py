"""Fitting the temperature and the abstention threshold on held-out questions."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from gebidaf.inference.calibration import Calibration
from gebidaf.inference.decoding import Evidence, decode

LEAST_QUESTIONS = 100
"""With fewer, a fit would be noise, and the model keeps what it had."""
_MOST_QUESTIONS = 6000
_CEILINGS = (1.0, 0.98, 0.96, 0.94, 0.92, 0.9, 0.87, 0.84, 0.8)
_SPAN_TEMPERATURES = (0.35, 0.5, 0.7, 1.0, 1.4)
_NULL_TEMPERATURES = (1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0)
_NULL_BIASES = np.arange(-3, 3.5, 0.5).tolist()
_ANSWERABLE_ABSTENTIONS = 0.035


def fit_scores(
    evidence: Sequence[Evidence], right: Sequence[float], max_ans_len: int
) -> tuple[float, float]:
    """The temperature and ceiling at which the best span's score best predicts an exact match.

    A temperature alone leaves sure answers too sure, since labels disagree whatever the model
    thinks. The ceiling hands that share to the null, so a model without one has a ceiling of 1.
    """
    chosen = _chosen(evidence)
    hits = np.asarray(right, float)[chosen]

    @cache
    def loss_and_ceiling(temperature: float) -> tuple[float, float]:
        spans = (decode(evidence[index], 1, max_ans_len, 0, temperature)[0] for index in chosen)
        scores = np.array([span.probability for span in spans])
        ceilings = _CEILINGS if evidence[0].has_null else (1.0,)
        return min((_loss(ceiling * scores, hits), ceiling) for ceiling in ceilings)

    temperature = 1.0
    for factor in (1.6, 1.3, 1.15, 1.07, 1.03):
        nearby = (temperature, temperature / factor, temperature * factor)
        temperature = min(nearby, key=loss_and_ceiling)
    return temperature, loss_and_ceiling(temperature)[1]


def fit_scores_and_null(
    evidence: Sequence[Evidence], right: Sequence[float], max_ans_len: int, files: ArrayLike
) -> Calibration:
    """For data with unanswerable questions, where whether to answer is far less certain than
    what. The null gets a temperature and a bias of its own.

    `files` numbers each question's file. Each is judged apart, so that their errors cannot cancel.
    """
    chosen = _chosen(evidence)
    hits, files, fits = np.asarray(right, float)[chosen], np.asarray(files)[chosen], []
    members = [files == file for file in set(files.tolist())]
    for temperature in _SPAN_TEMPERATURES:
        spans = [
            decode(evidence[index]._replace(has_null=False), 1, max_ans_len, 0, temperature)[0]
            for index in chosen
        ]
        margins, shares = np.array([span[2:] for span in spans]).T
        for ceiling, null_temperature, bias in product(_CEILINGS, _NULL_TEMPERATURES, _NULL_BIASES):
            fit = Calibration(temperature, ceiling, 0.0, null_temperature, bias)
            scores = ceiling * fit.answered(margins) * shares
            fits.append((sum(_loss(scores[one], hits[one]) for one in members), fit))
    return min(fits, key=lambda pair: pair[0])[1]


def _chosen(evidence: Sequence[Evidence]) -> list[int]:
    stride = math.ceil(len(evidence) / _MOST_QUESTIONS)
    return [index for index in range(0, len(evidence), stride) if evidence[index].windows]


def _loss(scores: np.ndarray, hits: np.ndarray) -> float:
    """Brier's score plus the calibration error."""
    return float(np.mean((scores - hits) ** 2)) + calibration_error(scores, hits)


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


def calibration_error(scores: ArrayLike, right: ArrayLike, bins: int = 10) -> float:
    """The expected calibration error, over bins of equal width."""
    which = np.minimum(np.multiply(scores, bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, np.subtract(scores, right))).sum() / len(which))
