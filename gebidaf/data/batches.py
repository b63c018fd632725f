"""Windows to padded arrays: the network's whole input."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gebidaf.config import Architecture
from gebidaf.data.corpus import Corpus, TrainingCorpus
from gebidaf.data.features import match_features
from gebidaf.data.tokens import NULL, PAD
from gebidaf.vectors.vocabulary import Vocabulary, characters
from gebidaf.vectors.word_table import WordTable

Batch = dict[str, np.ndarray]

WINDOW = np.dtype([("question", np.int64), ("first_token", np.int64), ("length", np.int64)])
"""A run of passage tokens, read for one question."""


class Shape(NamedTuple):
    rows: int
    context: int
    question: int


def word_slots(shape: Shape, needed: int) -> int:
    """Rows for a batch's distinct words: nearly always one number per shape, so XLA compiles once.

    The distinct words of English grow as about the 0.8th power of the tokens.
    """
    tokens = shape.rows * (shape.context + shape.question)
    slots = tokens + 2 if tokens < 1024 else int(2.2 * tokens**0.8)
    return slots if needed <= slots else tokens + 2


@dataclass
class Batcher:
    corpus: Corpus | TrainingCorpus
    vocabulary: Vocabulary
    architecture: Architecture
    question_len: int
    null_token: bool

    def __post_init__(self) -> None:
        self.words = self.vocabulary.describe(self.corpus.lexicon)
        if self.architecture.char_cnn:
            self._characters = characters(self.corpus.lexicon, self.architecture.word_len)

    def question_lengths(self, questions: np.ndarray) -> np.ndarray:
        return np.minimum(self.corpus.questions.lengths[questions], self.question_len)

    def question_tokens(self, questions: np.ndarray, width: int) -> np.ndarray:
        """(questions, width) token indices, -1 for padding. A long question keeps both ends."""
        kept = self.question_lengths(questions)[:, None]
        cut = self.corpus.questions.lengths[questions, None] - kept
        columns = np.arange(width)
        tokens = self.corpus.questions.firsts[questions, None] + columns
        return np.where(columns < kept, tokens + cut * (columns >= kept // 2), -1)

    def batch(self, windows: np.ndarray, shape: Shape, tight: bool = False) -> Batch:
        """Rows beyond the windows are all padding. The null token, if any, takes column 0.

        A `tight` batch has hardly more word slots than words, so its shape depends on its text.
        """
        text = np.full((shape.rows, shape.context + shape.question), PAD, np.int32)
        context, question = np.hsplit(text[: len(windows)], [shape.context])
        columns = np.arange(shape.context) - self.null_token
        tokens = windows["first_token"][:, None] + columns
        context[:] = self.corpus.passages.words[
            np.where(columns < windows["length"][:, None], tokens, -1)
        ]
        if self.null_token:
            context[:, 0] = NULL
        question[:] = self.corpus.questions.words[
            self.question_tokens(windows["question"], shape.question)
        ]

        # Each distinct word is embedded once. PAD and NULL keep their numbers.
        distinct, local = np.unique(np.append(text, [PAD, NULL]), return_inverse=True)
        context, question = np.hsplit(
            local[:-2].astype(np.int32).reshape(text.shape), [shape.context]
        )
        spare = -len(distinct) % 128 if tight else word_slots(shape, len(distinct)) - len(distinct)
        distinct = np.append(distinct, np.full(spare, PAD))
        words = self.words[distinct]
        batch = {
            "context": context,
            "question": question,
            "word_vectors": self.vocabulary.table.vectors(words["pieces"]),
        }
        if self.architecture.char_cnn:
            batch["word_characters"] = self._characters[distinct]
        if self.architecture.model_name == "gebidaf_plus":
            batch["word_tags"] = words["tags"]
            features = match_features(context, question, words)
            batch["context_features"], batch["question_features"] = features
        return {name: np.ascontiguousarray(array) for name, array in batch.items()}


def blank_batch(architecture: Architecture) -> Batch:
    """The smallest batch there is, for building a network and naming its inputs."""
    rows = np.zeros((1, architecture.embedding_size), np.float16)
    vocabulary = Vocabulary(WordTable(rows, np.ones(1, np.float32), "a", False), [], {})
    batcher = Batcher(Corpus([("a", ["a"])]), vocabulary, architecture, 1, False)
    return batcher.batch(np.array([(0, 0, 1)], WINDOW), Shape(1, 2, 2))
