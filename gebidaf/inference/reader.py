"""The Python interface for asking questions."""

import dataclasses
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from gebidaf.config import BUNDLED, MAX_QUESTION_CHARS, MAX_TOP_K
from gebidaf.data.corpus import Corpus
from gebidaf.data.tokens import has_words
from gebidaf.documents.collection import Collection
from gebidaf.documents.document import sentence_around
from gebidaf.documents.excerpts import Excerpt
from gebidaf.errors import InputError
from gebidaf.inference.answer import Answer
from gebidaf.inference.contexts import Collections, Context, Row, pair_of, rows_of
from gebidaf.inference.decoding import Evidence
from gebidaf.inference.loading import Source, load_predictor
from gebidaf.inference.predictor import Predictor

_CHARS_AT_ONCE = 5_000_000
_ATTENTION_CHARS = 4000


class Attention(NamedTuple):
    question_words: list[str]
    context_words: list[str]
    offsets: list[list[int]]
    """The start and end of each context word."""
    weights: list[list[float]]
    """A row for each question word, which sums to 1 over the context words."""


class _Request(NamedTuple):
    top_k: int
    min_score: float | None
    max_ans_len: int | None = None


class _Query(NamedTuple):
    question: str
    collection: Collection
    excerpts: list[Excerpt]


def check_question(question: object) -> None:
    if not isinstance(question, str):
        raise InputError(f"the question should be text, not {type(question).__name__}")
    if len(question) > MAX_QUESTION_CHARS:
        raise InputError(f"the question is over the limit of {MAX_QUESTION_CHARS:,} characters")
    if not has_words(question):
        raise InputError("the question is empty")


def check_request(top_k: object, min_score: object, max_ans_len: object = None) -> None:
    if not isinstance(top_k, Integral) or not 1 <= int(top_k) <= MAX_TOP_K:
        raise InputError(f"top_k must be a whole number from 1 to {MAX_TOP_K:,}, not {top_k!r}")
    if min_score is not None and not (isinstance(min_score, Real) and 0 <= float(min_score) <= 1):
        raise InputError(f"min_score must be from 0 to 1, not {min_score!r}")
    if max_ans_len is not None and (not isinstance(max_ans_len, Integral) or int(max_ans_len) < 0):
        raise InputError(f"max_ans_len must be a whole number from 0, not {max_ans_len!r}")


class Reader:
    """Answers questions with spans of their contexts. One reader may serve several threads.

    A pickled reader holds its weights, so it answers in a process that lacks the model's folder.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._collections = Collections()

    @classmethod
    def load(cls, source: Source = BUNDLED, weigh_by_f1: bool = False, **settings: Any) -> "Reader":
        """The bundled reader, a run, a saved, exported or hf:// model, or a list as an ensemble.

        `settings` override the saved window, decoding and batching settings, and `careful` names
        another model to put behind this one as its second stage.
        """
        return cls(load_predictor(source, weigh_by_f1, settings))

    def warm_up(self, batches: bool = True) -> None:
        """Does now what would slow the first answers: a model in Keras is traced, for one.

        Without `batches` it prepares for single questions only.
        """
        pair = "What is ready?", "The reader is ready."
        self.answer(*pair)
        if batches:
            self.answer_many([pair, pair])

    def answer(
        self,
        question: str,
        context: Context,
        top_k: int = 1,
        min_score: float | None = None,
        read_all: bool = False,
    ) -> list[Answer]:
        """The best spans, best first, or none if the model finds no answer.

        `context` is a text, a `Path` to a file or folder, a list of either, or a `Collection`.
        `min_score` replaces the model's own judgement of when to abstain: 0 always answers.
        `read_all` reads all of a long context, and not only the parts that BM25 ranks best.
        """
        check_request(top_k, min_score)
        check_question(question)
        collection = self._collections.of(context, {})
        query = _Query(question, collection, collection.excerpts(question, read_all))
        return self._answer([query], _Request(top_k, min_score))[0]

    def answer_many(
        self,
        pairs: Iterable[Row],
        top_k: int = 1,
        min_score: float | None = None,
        read_all: bool = False,
        max_ans_len: int | None = None,
    ) -> list[list[Answer]]:
        """What `answer` gives for each (question, context), in batches.

        The rows may also be dictionaries with those two keys, or a DataFrame with those columns.
        `max_ans_len` replaces the model's own limit on the tokens that follow an answer's first.
        """
        request = _Request(top_k, min_score, max_ans_len)
        check_request(*request)
        groups: list[list[_Query]] = [[]]
        seen: dict[Any, Collection] = {}
        size = 0
        for number, row in enumerate(rows_of(pairs)):
            try:
                question, context = pair_of(row)
                check_question(question)
                collection = self._collections.of(context, seen)
            except InputError as error:
                raise InputError(f"row {number}: {error}") from None
            if size > _CHARS_AT_ONCE:
                groups.append([])
                size = 0
            excerpts = collection.excerpts(question, read_all)
            groups[-1].append(_Query(question, collection, excerpts))
            size += sum(excerpt.size for excerpt in excerpts)
        return [answers for group in groups for answers in self._answer(group, request)]

    def _answer(self, queries: Sequence[_Query], request: _Request) -> list[list[Answer]]:
        corpus = Corpus(
            (question, [collection.texts[index][start:end] for index, start, end in excerpts])
            for question, collection, excerpts in queries
        )
        return [
            [
                _placed(answer, queries[question])
                for answer in self._choose(corpus, question, evidence, request)
            ]
            for question, evidence in enumerate(self.predictor.read(corpus))
        ]

    def _choose(
        self, corpus: Corpus, question: int, evidence: Evidence, request: _Request
    ) -> list[Answer]:
        top_k, min_score, max_ans_len = request
        spans = self.predictor.spans(evidence, top_k, None, max_ans_len)
        may_miss = self.predictor.reading.beam_search_size == 1
        if may_miss and not self.predictor.answers(corpus, question, spans[:1], 0):
            spans = self.predictor.spans(evidence, top_k, 0, max_ans_len)
        return self.predictor.answers(corpus, question, spans, min_score)

    def attention(self, question: str, context: str, around: int = 0, words: int = 80) -> Attention:
        """How the question's words line up with the `words` that surround the offset `around`."""
        check_question(question)
        shift = max(around - _ATTENTION_CHARS, 0)
        corpus = Corpus([(question, [context[shift : around + _ATTENTION_CHARS]])])
        total = int(corpus.passages.lengths[0])
        if not total:
            return Attention([], [], [], [])
        centre = int(corpus.passages.offsets[:total, 1].searchsorted(around - shift))
        first, question_tokens, weights = self.predictor.attention(corpus, centre)
        length, weights = len(weights), weights.T
        shown = int(np.clip(centre - words // 2, first, first + max(length - words, 0)))
        tokens = slice(shown, min(shown + words, first + length))
        weights = weights[:, tokens.start - first : tokens.stop - first] + 1e-12
        lexicon = list(corpus.lexicon)
        asked = corpus.questions.words[question_tokens]
        return Attention(
            [lexicon[word] for word in asked],
            [lexicon[word] for word in corpus.passages.words[tokens]],
            (corpus.passages.offsets[tokens] + shift).tolist(),
            (weights / weights.sum(1, keepdims=True)).tolist(),
        )


def _placed(answer: Answer, query: _Query) -> Answer:
    """An answer in an excerpt, as one in the document that the excerpt is from."""
    passage, shift, _ = query.excerpts[answer.passage]
    document = query.collection.documents[passage]
    start, end = answer.start + shift, answer.end + shift
    return dataclasses.replace(
        answer,
        start=start,
        end=end,
        passage=passage,
        source=document.name,
        sentence=document.text[slice(*sentence_around(document.text, start, end))],
        line=document.line_at(start),
        page=document.page_at(start),
    )
