"""The one interface of readers: a corpus goes in, evidence comes out, and answers are cut from it.

A network, an ensemble and a pair of stages are all predictors, so whatever takes one takes any.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gebidaf.config import Reading
from gebidaf.data.corpus import Corpus
from gebidaf.inference.answer import Answer
from gebidaf.inference.calibration import Calibration
from gebidaf.inference.decoding import Evidence, Span, decode
from gebidaf.inference.saved import Model


class Predictor(ABC):
    reading: Reading
    calibration: Calibration
    can_abstain: bool
    trained_on_unanswerable: bool
    model: Model | None = None
    """What is saved of it, if it is a single model."""

    @abstractmethod
    def read(self, corpus: Corpus, progress: bool = False) -> list[Evidence]:
        """The start and end logits for each question of the corpus."""

    @abstractmethod
    def attention(self, corpus: Corpus, centre: int) -> tuple[int, np.ndarray, np.ndarray]:
        """Where the tokens round the token `centre` look, in a corpus of one question and passage.

        Returns the first of them, the question's tokens, and (tokens, question tokens) weights.
        """

    def spans(
        self,
        evidence: Evidence,
        top_k: int = 1,
        beam: int | None = None,
        max_ans_len: int | None = None,
    ) -> list[Span]:
        beam = self.reading.beam_search_size if beam is None else beam
        longest = self.reading.max_ans_len if max_ans_len is None else max_ans_len
        fitted = self.calibration
        if fitted.null_temperature:
            evidence = evidence._replace(has_null=False)
        spans = decode(evidence, top_k, longest, beam, fitted.temperature)
        share = fitted.ceiling
        if spans and fitted.null_temperature:
            share *= float(fitted.answered(spans[0].margin))
        return [span._replace(probability=share * span.probability) for span in spans]

    def answers(
        self, corpus: Corpus, question: int, spans: Sequence[Span], min_score: float | None = None
    ) -> list[Answer]:
        """The spans as text, or none: this is where a reader abstains.

        A `min_score` replaces the reader's own threshold. A span that ends before its start or
        beyond its passage, as a beam of 1 may pick, is left out.
        """
        if min_score is not None:
            spans = [span for span in spans if span.probability >= min_score]
        elif self.can_abstain and spans and spans[0].margin <= self.calibration.threshold:
            return []
        passages, texts = corpus.passages_of[question], corpus.passages
        lengths = texts.lengths[passages]
        ends = lengths.cumsum()
        answers = []
        for span in spans:
            index = int(ends.searchsorted(span.start_position, "right"))
            if not span.start_position <= span.end_position < ends[index]:
                continue
            shift = texts.firsts[passages[index]] - ends[index] + lengths[index]
            start_char = int(texts.offsets[span.start_position + shift, 0])
            end_char = int(texts.offsets[span.end_position + shift, 1])
            text = corpus.passage_texts[passages[index]][start_char:end_char]
            answers.append(Answer(text, start_char, end_char, min(span.probability, 1.0), index))
        return answers
