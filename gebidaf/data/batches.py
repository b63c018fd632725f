"""Windows to padded arrays: the network's whole input."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gebidaf.config import Architecture
from gebidaf.data.corpus import Tokens
from gebidaf.data.features import match_features
from gebidaf.data.tokens import NULL, PAD
from gebidaf.vectors.vocabulary import SENTENCE_END_SHAPE, Vocabulary, characters

Batch = dict[str, np.ndarray]

WINDOW = np.dtype([("question", np.int64), ("first_token", np.int64), ("length", np.int64)])
"""A run of passage tokens, read for one question."""


class Shape(NamedTuple):
    rows: int
    context: int
    question: int


def distinct_words(words: np.ndarray, tight: bool) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `words`, and each word's index among them. PAD and NULL keep their numbers.

    Unless `tight`, they are padded to nearly always one count for each shape, so that XLA
    compiles once. The distinct words of English grow as about the 0.8th power of the tokens.
    """
    present = np.zeros(words.max(initial=NULL) + 1, bool)
    present[words] = present[[PAD, NULL]] = True
    distinct = np.flatnonzero(present)
    indices = (present.cumsum(dtype=np.int32) - 1)[words]
    slots = int(2.2 * words.size**0.8)
    if tight:  # oneDNN keeps a kernel for each count that it meets.
        slots = len(distinct) + (-len(distinct) % 128 if words.size >= 1024 else 0)
    elif words.size < 1024 or len(distinct) > slots:
        slots = words.size + 2
    return np.append(distinct, np.full(slots - len(distinct), PAD)), indices


@dataclass
class Batcher:
    """For models that read words."""

    corpus: Tokens
    vocabulary: Vocabulary
    architecture: Architecture
    question_len: int
    null_token: bool

    @cached_property
    def words(self) -> np.ndarray:
        """A `WORD` record for each word of the corpus's lexicon."""
        return self.vocabulary.describe(self.corpus.lexicon)

    @cached_property
    def _characters(self) -> np.ndarray:
        return characters(self.corpus.lexicon, getattr(self.architecture, "word_len", 16))

    def sizes(self, windows: np.ndarray) -> np.ndarray:
        """(windows, 2): the context and question size that each window needs in a `Shape`."""
        asked = self.question_lengths(windows["question"])
        return np.stack([windows["length"] + self.null_token, asked], 1)

    def question_lengths(self, questions: np.ndarray) -> np.ndarray:
        return np.minimum(self.corpus.questions.lengths[questions], self.question_len)

    def question_tokens(self, questions: np.ndarray, width: int) -> np.ndarray:
        """(questions, width) token indices, -1 for padding. A long question keeps both ends."""
        kept = self.question_lengths(questions)[:, None]
        cut = self.corpus.questions.lengths[questions, None] - kept
        columns = np.arange(width)
        tokens = self.corpus.questions.firsts[questions, None] + columns
        return np.where(columns < kept, tokens + cut * (columns >= kept // 2), -1)

    def tokens(self, windows: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The context's and the question's token indices, with -1 for padding and for the null.

        Rows beyond the windows are all padding. The null token, if any, takes column 0.
        """
        context = np.full((shape.rows, shape.context), -1)
        question = np.full((shape.rows, shape.question), -1)
        columns = np.arange(shape.context - self.null_token)
        context[: len(windows), int(self.null_token) :] = np.where(
            columns < windows["length"][:, None], windows["first_token"][:, None] + columns, -1
        )
        question[: len(windows)] = self.question_tokens(windows["question"], shape.question)
        return context, question

    def batch(self, windows: np.ndarray, shape: Shape, tight: bool = False) -> Batch:
        """A `tight` batch has no spare word slots, so its shape depends on its text."""
        passages, inputs = self.corpus.passages, self.architecture.inputs()
        tokens, asked = self.tokens(windows, shape)
        text = np.hstack([passages.words[tokens], self.corpus.questions.words[asked]])
        if self.null_token:
            text[: len(windows), 0] = NULL

        # Each distinct word is embedded once.
        distinct, text = distinct_words(text, tight)
        context, question = text[:, : shape.context], text[:, shape.context :]
        words = self.words[distinct]
        batch = {
            "context": context,
            "question": question,
            "word_vectors": self.vocabulary.table.vectors(words["pieces"]),
        }
        if "characters" in inputs:
            batch["word_characters"] = self._characters[distinct]
        if "tags" in inputs:
            batch["word_tags"] = words["tags"]
        if "gaps" in inputs:
            before, after = passages.gaps[tokens], passages.gaps[tokens + 1]
            batch["context_gaps"] = np.stack([before, after], 2).astype(np.int32)
        if "match_features" in inputs:
            if "gaps" in inputs:
                sentence = (self.corpus.sentence_starts[tokens] & (tokens >= 0)).cumsum(1)
            else:
                ends = words["tags"][context, 0] == SENTENCE_END_SHAPE
                sentence = ends.cumsum(1) - ends
            features = match_features(context, question, sentence, words)
            batch["context_features"], batch["question_features"] = features
        return {name: np.ascontiguousarray(array) for name, array in batch.items()}
