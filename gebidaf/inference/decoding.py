"""Logits to ranked spans with probabilities, for one question over all of its windows.

A position counts tokens through the question's passages, one passage after the other.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class WindowLogits(NamedTuple):
    position: int
    logits: np.ndarray
    """(2, tokens): start and end, less the window's own null logits if the model has them."""


class Evidence(NamedTuple):
    """All that a model says about one question."""

    windows: list[WindowLogits]
    has_null: bool

    @property
    def size(self) -> int:
        return self.windows[-1].position + self.windows[-1].logits.shape[1]

    def token_logits(self, size: int = 0) -> np.ndarray:
        """(2, at least `size` positions): -inf where unread, and the best where read twice."""
        merged = np.full((2, max(self.size, size)), -np.inf, np.float32)
        for position, logits in self.windows:
            view = merged[:, position : position + logits.shape[1]]
            np.maximum(view, logits, out=view)
        return merged

    def log_probabilities(self, temperature: float = 1, size: int = 0) -> np.ndarray:
        """(2, positions + 1): of starts and of ends. The last column is the null's."""
        null = np.full((2, 1), 0 if self.has_null else -np.inf)
        logits = np.hstack([self.token_logits(size) / temperature, null])
        return logits - np.logaddexp.reduce(logits, 1, keepdims=True)

    def span_scores(self, max_ans_len: int) -> np.ndarray:
        """(positions, end less start), where a span seen in two windows counts at its best."""
        lengths = min(max_ans_len + 1, max(logits.shape[1] for _, logits in self.windows))
        scores = np.full((self.size, lengths), -np.inf, np.float32)
        for position, (starts, ends) in self.windows:
            padded = np.full(len(ends) + lengths, -np.inf, np.float32)
            padded[: len(ends)] = ends
            following = np.ndarray((len(ends), lengths), np.float32, padded, strides=(4, 4))
            view = scores[position : position + len(starts)]
            np.maximum(view, starts[:, None] + following, out=view)
        return scores


class Span(NamedTuple):
    start_position: int
    end_position: int
    """Inclusive. With a beam of 1 it may lie before the start."""
    margin: float
    """The span's start and end logits, over the null's."""
    probability: float


def decode(
    evidence: Evidence, top_k: int, max_ans_len: int, beam: int, temperature: float = 1
) -> list[Span]:
    """The span that the beam picks (0: the best of all), then the best that do not overlap."""
    if not evidence.windows:
        return []
    scores = evidence.span_scores(max_ans_len)
    picked = _beam_search(evidence.token_logits(), scores, beam) if beam else None
    start, length = divmod(int(scores.argmax()), scores.shape[1])
    spans = [picked or (start, start + length, float(scores[start, length]))]
    if top_k > 1:
        spans += _runners_up(scores, spans[0], top_k - 1)

    # One softmax over all spans, and over a single null at 0.
    peak = max(float(scores[start, length]), spans[0][2], 0 if evidence.has_null else -np.inf)
    scores -= peak
    scores /= temperature
    total = float(np.exp(scores, out=scores).sum(dtype=np.float64))
    if evidence.has_null:
        total += math.exp(-peak / temperature)
    if not 0 <= spans[0][1] - spans[0][0] < scores.shape[1]:  # a beam of 1 chose outside them
        total += math.exp((spans[0][2] - peak) / temperature)
    return [
        Span(start, end, margin, math.exp((margin - peak) / temperature) / total)
        for start, end, margin in spans
    ]


def _best_indices(values: np.ndarray, count: int) -> np.ndarray:
    """Best first, and ties in order of position, so that a longer list begins with a shorter."""
    floor = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    candidates = np.flatnonzero((values >= floor) & (values > -np.inf))
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def _beam_search(
    logits: np.ndarray, scores: np.ndarray, beam: int
) -> tuple[int, int, float] | None:
    starts, ends = (_best_indices(row, beam) for row in logits)
    if beam == 1:
        return int(starts[0]), int(ends[0]), float(logits[0, starts[0]] + logits[1, ends[0]])
    lengths = ends - starts[:, None]
    legal = (lengths >= 0) & (lengths < scores.shape[1])
    pairs = np.where(legal, scores[starts[:, None], lengths * legal], -np.inf)
    row, column = divmod(int(pairs.argmax()), len(ends))
    if pairs[row, column] == -np.inf:
        return None
    return int(starts[row]), int(ends[column]), float(pairs[row, column])


def _runners_up(
    scores: np.ndarray, first: tuple[int, int, float], count: int
) -> list[tuple[int, int, float]]:
    scores = np.where(scores <= first[2], scores, -np.inf)
    best_of_start, lengths = scores.max(1), np.arange(scores.shape[1])
    spans = [first]
    while len(spans) <= count:
        taken_start, taken_end, _ = spans[-1]
        near = slice(max(taken_start - len(lengths) + 1, 0), max(taken_end + 1, taken_start))
        ends = np.arange(near.start, near.stop)[:, None] + lengths
        scores[near][ends >= taken_start] = -np.inf
        best_of_start[near] = scores[near].max(1)
        start = int(best_of_start.argmax())
        if best_of_start[start] == -np.inf:
            break
        spans.append((start, start + int(scores[start].argmax()), float(best_of_start[start])))
    return spans[1:]


def combine(
    members: Sequence[tuple[Evidence, float, float]], passage_lengths: Sequence[int]
) -> Evidence:
    """Sums the start and end probabilities of (evidence, temperature, weight) members."""
    has_null = any(evidence.has_null for evidence, _, _ in members)
    if not members[0][0].windows:
        return Evidence([], has_null)
    summed = np.logaddexp.reduce(
        [
            evidence.log_probabilities(temperature, sum(passage_lengths)) + np.log(weight)
            for evidence, temperature, weight in members
        ]
    )
    logits = (summed[:, :-1] - (summed[:, -1:] if has_null else 0)).astype(np.float32)
    ends = np.cumsum(passage_lengths).tolist()
    windows = [
        WindowLogits(end - length, logits[:, end - length : end])
        for end, length in zip(ends, passage_lengths, strict=True)
        if length
    ]
    return Evidence(windows, has_null)
