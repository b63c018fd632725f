"""The batcher that a model's declared inputs call for."""

import numpy as np

from gebidaf.config import Architecture
from gebidaf.data.batches import WINDOW, Batch, Batcher, Shape
from gebidaf.data.corpus import Corpus
from gebidaf.data.piece_batches import PieceBatcher
from gebidaf.errors import InputError
from gebidaf.vectors.vocabulary import Vocabulary
from gebidaf.vectors.word_table import WordTable

_WORD_INPUTS = {"characters", "tags", "match_features", "gaps"}


def batcher_class(architecture: Architecture) -> type[Batcher]:
    if architecture.inputs() == {"pieces"}:
        return PieceBatcher
    if unknown := architecture.inputs() - _WORD_INPUTS:
        raise InputError(
            f"{architecture.model_name} cannot have the input {min(unknown)!r}; "
            f"choose from {', '.join(sorted(_WORD_INPUTS))}, or pieces alone"
        )
    return Batcher


class _BlankTable(WordTable):
    """Every word is one piece, and all vectors are zero."""

    def pieces_of(self, text: str) -> tuple[int, ...]:
        return (0,)

    def vectors(self, pieces: np.ndarray) -> np.ndarray:
        return np.zeros((len(pieces), self.width), np.float32)


def blank_batch(architecture: Architecture) -> Batch:
    """A very small batch, for building a network and naming its inputs."""
    table = _BlankTable(np.zeros((1, architecture.embedding_size)), np.ones(1), "", True)
    corpus, vocabulary = Corpus([("a", ["a a"])]), Vocabulary(table, [], {})
    batcher = batcher_class(architecture)(corpus, vocabulary, architecture, 2, False)
    window = np.array([(0, 0, 2)], WINDOW)
    return batcher.batch(window, Shape(1, *batcher.sizes(window)[0].tolist()))
