"""Ranks the chunks of documents for a question, with BM25 (Robertson and Zaragoza, 2009).

A term is the CRC-32 of a word's stem. So there is no vocabulary to share, and each document is
analysed, and stored, by itself.
"""

import math
import re
import string
import threading
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from Stemmer import Stemmer

from gebidaf.documents.excerpts import Excerpt, chunks_of
from gebidaf.documents.repeats import without_repeats

_WORD = re.compile(r"[^\W_]{1,64}")
_SATURATION, _LENGTH_WEIGHT = 0.9, 0.4  # BM25's k1 and b
# A chunk is scored alone, and with so many chunks on either side: the words that name the subject
# of a question often stand in a heading or an earlier paragraph.
_REACHES = (0, 2, 10)
_RESPELLED_LENGTHS = range(4, 20)
_MOST_WORDS = 64

_stemmer, _stemmer_lock = Stemmer("english", 0), threading.Lock()


def _term_of(word: str) -> int:
    with _stemmer_lock:
        return crc32(_stemmer.stemWord(word).encode())


_cached_term_of = lru_cache(2**17)(_term_of)


class Analysis(NamedTuple):
    """A document's chunks, without those that repeat its earlier text."""

    chunks: np.ndarray
    """(chunks, 3), int32: the start and end offset of each, and its number of terms."""
    terms: np.ndarray
    """(words,), uint32: the terms of one chunk after the other."""


def analyse(text: str) -> Analysis:
    chunks, terms = [], array("I")
    for _, first, last in without_repeats([text], [Excerpt(0, 0, len(text))]):
        for start, end in chunks_of(text, first, last):
            words = _WORD.findall(text[start:end].lower())
            terms.extend(map(_cached_term_of, words))
            chunks.append((start, end, len(words)))
    return Analysis(np.array(chunks, np.int32).reshape(-1, 3), np.frombuffer(terms, np.uint32))


class Index:
    def __init__(self, analyses: dict[int, Analysis]) -> None:
        """`analyses` is keyed by the documents' numbers."""
        chunks = np.concatenate([analysis.chunks for analysis in analyses.values()])
        counts = np.array([len(analysis.chunks) for analysis in analyses.values()])
        self._chunks = np.column_stack([np.repeat(list(analyses), counts), chunks[:, :2]])
        self.size = int((chunks[:, 1] - chunks[:, 0]).sum())
        """The characters in all chunks."""

        # A posting holds a term in its high half and the chunk that it stands in in its low half.
        numbers = np.arange(len(chunks))
        terms = np.concatenate([analysis.terms for analysis in analyses.values()])
        self._postings = terms.astype(np.uint64)
        self._postings <<= 32
        self._postings |= np.repeat(numbers.astype(np.uint32), chunks[:, 2])
        self._postings.sort()

        # A chunk's surroundings end where its document does.
        ends = np.repeat(counts.cumsum(), counts)
        firsts = ends - np.repeat(counts, counts)
        terms_before = np.concatenate([[0], chunks[:, 2].cumsum()])
        self._surroundings = []
        for reach in _REACHES:
            first, end = np.maximum(numbers - reach, firsts), np.minimum(numbers + reach + 1, ends)
            lengths = terms_before[end] - terms_before[first]
            relative_lengths = lengths / (lengths.sum() / max(len(lengths), 1) or 1)
            damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_lengths)
            self._surroundings.append((first, end, damping.astype(np.float32)))

    def ranked(self, question: str) -> Iterator[Excerpt]:
        """All chunks, the likeliest first."""
        scores = np.zeros(len(self._chunks), np.float32)
        for holders in self._holders_of_terms(question):
            counts = np.bincount(holders, minlength=len(scores))
            counts_before = np.concatenate([[0], counts.cumsum()])
            for first, end, damping in self._surroundings:
                frequency = (counts_before[end] - counts_before[first]).astype(np.float32)
                held = np.count_nonzero(frequency)
                idf = math.log(1 + (len(scores) - held + 0.5) / (held + 0.5))
                scores += idf * frequency / (frequency + damping)
        for chunk in (-scores).argsort(kind="stable"):
            yield Excerpt(*self._chunks[chunk].tolist())

    def _holders_of_terms(self, question: str) -> list[np.ndarray]:
        """For each of the question's rarest terms, the chunk of each of its occurrences."""
        words = {_term_of(word): word for word in _WORD.findall(question.lower())}
        found = []
        for term, word in words.items():
            holders = self._holders([term])
            is_misspelled = not len(holders) and word.isalpha() and len(word) in _RESPELLED_LENGTHS
            if is_misspelled and len(words) <= _MOST_WORDS:
                holders = self._holders(list(set(map(_term_of, _one_edit_from(word)))))
            if len(holders):
                found.append(holders)
        return sorted(found, key=len)[:_MOST_WORDS]

    def _holders(self, terms: Sequence[int]) -> np.ndarray:
        lowest = np.array(terms, np.uint64) << 32
        firsts = self._postings.searchsorted(lowest)
        ends = self._postings.searchsorted(lowest | 0xFFFFFFFF)
        held = [self._postings[firsts[one] : ends[one]] for one in np.flatnonzero(ends > firsts)]
        return np.concatenate([self._postings[:0], *held]).astype(np.uint32)


def _one_edit_from(word: str) -> Iterator[str]:
    """The word with a letter dropped, swapped, added or replaced. The first is seldom wrong."""
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in string.ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]
