"""Frozen word vectors. They stay outside the network, which is handed each batch's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

MAX_PIECES = 8
NO_ROW = -1


@dataclass(frozen=True)
class WordTable:
    rows: np.ndarray
    """(entries, width): int8 or float32 for word pieces, float16 for whole words."""
    scales: np.ndarray
    """(entries,): what each row is multiplied by."""
    index: str
    """The words, one to a line, or a `tokenizers` definition that cuts words into pieces."""
    of_pieces: bool

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves the caches behind."""
        return WordTable, (self.rows, self.scales, self.index, self.of_pieces)

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.index.split("\n"))}

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.index)

    @cached_property
    def _encode(self) -> Callable[[str], tuple[int, ...]]:
        @lru_cache(2**16)
        def encode(text: str) -> tuple[int, ...]:
            return tuple(self._tokenizer.encode(text, add_special_tokens=False).ids)

        return encode

    def pieces_of(self, text: str) -> tuple[int, ...]:
        return self._encode(text)

    def has(self, word: str) -> bool:
        """Whether one row stands for the whole word, as written or in lower case."""
        return len(self.find(word)) == 1 or len(self.find(word.lower())) == 1

    def find(self, word: str) -> list[int]:
        """The rows that make up `word`; none if it is unknown."""
        if self.of_pieces:
            # Byte-level tokenizers mark the start of a word by its leading space.
            return list(self.pieces_of(f" {word}")[:MAX_PIECES])
        row = self.row_of.get(word, self.row_of.get(word.lower()))
        return [] if row is None else [row]

    def vectors(self, pieces: np.ndarray) -> np.ndarray:
        """Each word's pieces, summed and divided by the root of their number."""
        present = pieces != NO_ROW
        weights = self.scales[pieces] * present
        weights /= np.sqrt(np.maximum(present.sum(1, keepdims=True), 1), dtype=np.float32)
        vectors = self.rows[pieces[:, 0]] * weights[:, :1]
        for position in range(1, present.sum(1).max()):
            words = present[:, position].nonzero()[0]
            vectors[words] += self.rows[pieces[words, position]] * weights[words, position, None]
        return vectors
