"""The Python interface for asking questions."""

import dataclasses
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gebidaf.config import BUNDLED, MAX_QUESTION_CHARS, MAX_TOP_K
from gebidaf.data.batches import WINDOW
from gebidaf.data.corpus import Corpus
from gebidaf.data.tokens import has_words
from gebidaf.documents.collection import Collection
from gebidaf.documents.document import sentence_around
from gebidaf.documents.excerpts import Excerpt
from gebidaf.errors import InputError
from gebidaf.inference.answer import Answer
from gebidaf.inference.decoding import Evidence
from gebidaf.inference.loading import Source, load_predictor
from gebidaf.inference.predictor import Predictor, slice_answers

Context = str | Sequence[str] | Path | Collection

_CHARS_AT_ONCE = 20_000_000
_ATTENTION_CHARS = 4000


class Attention(NamedTuple):
    question_words: list[str]
    context_words: list[str]
    offsets: list[list[int]]
    """The start and end of each context word."""
    weights: list[list[float]]
    """A row for each question word, which sums to 1 over the context words."""


def check_question(question: object) -> None:
    if not isinstance(question, str):
        raise InputError(f"the question should be text, not {type(question).__name__}")
    if len(question) > MAX_QUESTION_CHARS:
        raise InputError(f"the question is over the limit of {MAX_QUESTION_CHARS:,} characters")
    if not has_words(question):
        raise InputError("the question is empty")


def check_request(top_k: object, min_score: object) -> None:
    if not isinstance(top_k, Integral) or not 1 <= int(top_k) <= MAX_TOP_K:
        raise InputError(f"top_k must be a whole number from 1 to {MAX_TOP_K:,}, not {top_k!r}")
    if min_score is not None and not (isinstance(min_score, Real) and 0 <= float(min_score) <= 1):
        raise InputError(f"min_score must be from 0 to 1, not {min_score!r}")


def as_collection(context: Context) -> Collection:
    if isinstance(context, Collection):
        return context
    if isinstance(context, Path):
        return Collection.from_path(context)
    is_list = isinstance(context, Iterable) and not isinstance(context, str | bytes | dict)
    return Collection(list(context) if is_list else [context])  # type: ignore[list-item]


class Reader:
    """Answers questions with spans of their contexts. One reader may serve several threads."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    @classmethod
    def load(cls, source: Source = BUNDLED, weigh_by_f1: bool = False, **settings: Any) -> "Reader":
        """The bundled reader, a run, a saved or exported model, or a list of them as an ensemble.

        `settings` override the saved window, decoding and batching settings.
        """
        return cls(load_predictor(source, weigh_by_f1, settings))

    def warm_up(self, batches: bool = True) -> None:
        """Compiles for all lengths now, which makes later answers quicker.

        Without `batches` it leaves out `answer_many` and long texts, in half the time.
        """
        for member in self.predictor.members:
            member.warm_up(batches)

    def answer(
        self, question: str, context: Context, top_k: int = 1, min_score: float | None = None
    ) -> list[Answer]:
        """The best spans, best first, or none if the model finds no answer.

        `context` is a text, a list of passages, a `Path` to a file or folder, or a `Collection`.
        `min_score` replaces the model's own judgement of when to abstain: 0 always answers.
        """
        check_request(top_k, min_score)
        check_question(question)
        return self._answer([(question, as_collection(context))], top_k, min_score)[0]

    def answer_many(
        self, pairs: Iterable[tuple[str, Context]], top_k: int = 1, min_score: float | None = None
    ) -> list[list[Answer]]:
        """What `answer` gives for each (question, context), in batches."""
        check_request(top_k, min_score)
        groups: list[list[tuple[str, Collection]]] = [[]]
        collections: dict[int, tuple[Context, Collection]] = {}  # shared contexts are indexed once
        size = 0
        for row, pair in enumerate(pairs):
            try:
                if isinstance(pair, str | dict) or len(pair) != 2:
                    raise InputError("expected a (question, context) pair")
                question, context = pair
                check_question(question)
                if id(context) not in collections:
                    collections[id(context)] = context, as_collection(context)
            except InputError as error:
                raise InputError(f"row {row}: {error}") from None
            collection = collections[id(context)][1]
            if size > _CHARS_AT_ONCE:
                groups.append([])
                size = 0
            groups[-1].append((question, collection))
            size += collection.size
        return [answers for group in groups for answers in self._answer(group, top_k, min_score)]

    def _answer(
        self, queries: Sequence[tuple[str, Collection]], top_k: int, min_score: float | None
    ) -> list[list[Answer]]:
        excerpts = [collection.excerpts(question) for question, collection in queries]
        corpus = Corpus(
            (question, [collection.texts[index][start:end] for index, start, end in chosen])
            for (question, collection), chosen in zip(queries, excerpts, strict=True)
        )
        return [
            [
                _placed(answer, excerpts[question], queries[question][1])
                for answer in self._choose(corpus, question, evidence, top_k, min_score)
            ]
            for question, evidence in enumerate(self.predictor.read(corpus))
        ]

    def _choose(
        self, corpus: Corpus, question: int, evidence: Evidence, top_k: int, min_score: float | None
    ) -> list[Answer]:
        spans = self.predictor.spans(evidence, top_k)
        if spans and not slice_answers(corpus, question, spans[:1]):  # a beam of 1 can miss
            spans = self.predictor.spans(evidence, top_k, beam=0)
        if min_score is not None:
            spans = [span for span in spans if span.probability >= min_score]
        elif spans and spans[0].margin <= self.predictor.threshold:
            return []
        return slice_answers(corpus, question, spans)

    def attention(self, question: str, context: str, around: int = 0, words: int = 80) -> Attention:
        """How the question's words line up with the `words` that surround the offset `around`."""
        check_question(question)
        shift = max(around - _ATTENTION_CHARS, 0)
        corpus = Corpus([(question, [context[shift : around + _ATTENTION_CHARS]])])
        member = self.predictor.members[0]
        batcher, total = member.batcher(corpus), int(corpus.passages.lengths[0])
        if not total:
            return Attention([], [], [], [])
        centre = int(corpus.passages.offsets[:total, 1].searchsorted(around - shift))
        length = min(total, member.reading.context_len - member.model.null_token)
        first = int(np.clip(centre - length // 2, 0, total - length))
        weights = member.attention(batcher, np.array([(0, first, length)], WINDOW)).T
        shown = int(np.clip(centre - words // 2, first, first + max(length - words, 0)))
        tokens = slice(shown, min(shown + words, first + length))
        weights = weights[:, tokens.start - first : tokens.stop - first] + 1e-12
        lexicon = list(corpus.lexicon)
        asked = corpus.questions.words[batcher.question_tokens(np.array([0]), len(weights))[0]]
        return Attention(
            [lexicon[word] for word in asked],
            [lexicon[word] for word in corpus.passages.words[tokens]],
            (corpus.passages.offsets[tokens] + shift).tolist(),
            (weights / weights.sum(1, keepdims=True)).tolist(),
        )


def _placed(answer: Answer, excerpts: Sequence[Excerpt], collection: Collection) -> Answer:
    """An answer in an excerpt, as one in the document that the excerpt is from."""
    passage, shift, _ = excerpts[answer.passage]
    document = collection.documents[passage]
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
