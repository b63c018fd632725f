"""The sentences that a fast reader's evidence points to, for a careful reader to read."""

from collections.abc import Iterable

import numpy as np

from gebidaf.data.corpus import Corpus
from gebidaf.inference.decoding import Evidence

SEPARATOR = "\n\n"
LEAST_PRIORITY = 0.01
"""A sentence with less is not read even if there is room, so an easy question costs little."""

_LONGEST_SENTENCE = 48
_SHORT_SENTENCE = 14
_TEMPERATURE = 1.2
# A short sentence says little by itself, so it and its neighbours lend each other priority.
_LENT_TO_PREVIOUS, _LENT_TO_NEXT, _LENT_TO_HEADING = 0.15, 0.05, 0.1

Run = tuple[int, int]
"""Sentences in a row, as their first position and the one after their last."""


def choose_runs(
    corpus: Corpus,
    question: int,
    evidence: Evidence,
    budget: int,
    least_priority: float = LEAST_PRIORITY,
    needed: Run | None = None,
) -> list[Run]:
    """At most `budget` tokens of the likeliest sentences, in order. `needed` is always in them."""
    tokens = corpus.tokens_read_for(question)
    if not len(tokens):
        return []
    starts = _with_long_ones_cut(corpus.sentence_starts[tokens], min(_LONGEST_SENTENCE, budget))
    ends = np.append(starts[1:], len(tokens))
    logits = evidence.token_logits(len(tokens))
    odds = np.exp((logits - logits.max(1, keepdims=True)) / _TEMPERATURE)
    mass = np.add.reduceat((odds / odds.sum(1, keepdims=True)).mean(0), starts)

    priority, is_short = mass.copy(), ends - starts <= _SHORT_SENTENCE
    either_is_short = is_short[:-1] | is_short[1:]
    priority[:-1] = np.maximum(priority[:-1], _LENT_TO_PREVIOUS * mass[1:] * either_is_short)
    priority[1:] = np.maximum(priority[1:], _LENT_TO_NEXT * mass[:-1] * is_short[1:])
    # A paragraph's first line is often its heading, or its table's column names.
    headings = np.flatnonzero(corpus.paragraph_starts(tokens[starts]))
    lent = _LENT_TO_HEADING * np.maximum.reduceat(mass, headings)
    is_line = corpus.line_starts(tokens[ends[headings] - 1] + 1)
    priority[headings] = np.maximum(priority[headings], lent * is_line)
    if needed:
        priority[(starts < needed[1]) & (ends > needed[0])] = np.inf

    chosen: list[Run] = []
    ranked = np.argsort(-priority, kind="stable")[:budget]
    columns = starts[ranked].tolist(), ends[ranked].tolist(), priority[ranked].tolist()
    for start, end, worth in zip(*columns, strict=True):
        if chosen and worth < least_priority:
            break
        if end - start <= budget or worth == np.inf:
            chosen.append((start, end))
            budget -= end - start
    return _merged(sorted(chosen), corpus.passages.lengths[corpus.passages_of[question]].cumsum())


def _with_long_ones_cut(is_start: np.ndarray, longest: int) -> np.ndarray:
    starts = np.flatnonzero(is_start)
    lengths = np.diff(starts, append=len(is_start))
    if lengths.max() <= longest:
        return starts
    parts = -(-lengths // longest)
    part = np.arange(parts.sum()) - np.repeat(parts.cumsum() - parts, parts)
    return np.repeat(starts, parts) + part * np.repeat(lengths, parts) // np.repeat(parts, parts)


def _merged(sentences: Iterable[Run], passage_ends: np.ndarray) -> list[Run]:
    runs: list[Run] = []
    for start, end in sentences:
        if runs and runs[-1][1] == start and start not in passage_ends:
            start = runs.pop()[0]
        runs.append((start, end))
    return runs


def run_texts(corpus: Corpus, question: int, runs: Iterable[Run]) -> list[str]:
    """Joined by `SEPARATOR`, these have the very tokens of the runs."""
    tokens, passages = corpus.tokens_read_for(question), corpus.passages
    texts = []
    for start, end in runs:
        first, last = tokens[start], tokens[end - 1]
        text = corpus.passage_texts[passages.firsts.searchsorted(first, "right") - 1]
        texts.append(text[passages.offsets[first, 0] : passages.offsets[last, 1]])
    return texts
