"""A model or an ensemble, from a corpus to slices of its text."""

from collections.abc import Sequence

import numpy as np

from gebidaf.data.corpus import Corpus
from gebidaf.inference.answer import Answer
from gebidaf.inference.decoding import Evidence, Span, combine, decode
from gebidaf.inference.member import Member


class Predictor:
    """Decodes by the first member's settings."""

    def __init__(self, members: Sequence[Member], weigh_by_f1: bool = False) -> None:
        self.members = members
        self.reading = members[0].reading
        weights = np.array([max(m.model.fit.dev_f1, 1e-6) if weigh_by_f1 else 1 for m in members])
        self._weights = weights / weights.sum()

    @property
    def can_abstain(self) -> bool:
        return any(member.model.null_token for member in self.members)

    @property
    def trained_on_unanswerable(self) -> bool:
        return any(member.model.trained_on_unanswerable for member in self.members)

    @property
    def temperature(self) -> float:
        """An ensemble's evidence has its members' temperatures in it already."""
        return self.members[0].model.fit.temperature if len(self.members) == 1 else 1.0

    @property
    def threshold(self) -> float:
        """The margin that the best span has to beat for the question to be answered."""
        if not self.can_abstain:
            return -np.inf
        fits = [member.model.fit for member in self.members]
        return self.temperature * float(self._weights @ [f.threshold / f.temperature for f in fits])

    def read(self, corpus: Corpus, progress: bool = False) -> list[Evidence]:
        readings = [member.read(corpus, progress) for member in self.members]
        if len(readings) == 1:
            return readings[0]
        temperatures = [member.model.fit.temperature for member in self.members]
        return [
            combine(
                list(zip(evidence, temperatures, self._weights, strict=True)),
                corpus.passages.lengths[passages].tolist(),
            )
            for passages, *evidence in zip(corpus.passages_of, *readings, strict=True)
        ]

    def spans(self, evidence: Evidence, top_k: int, beam: int | None = None) -> list[Span]:
        beam = self.reading.beam_search_size if beam is None else beam
        spans = decode(evidence, top_k, self.reading.max_ans_len, beam, self.temperature)
        ceiling = float(self._weights @ [member.model.fit.ceiling for member in self.members])
        return [span._replace(probability=ceiling * span.probability) for span in spans]

    def best_texts(self, corpus: Corpus, evidence: Sequence[Evidence], abstain: bool) -> list[str]:
        """One prediction for each question; empty for no answer."""
        threshold = self.threshold if abstain else -np.inf
        texts = []
        for question, question_evidence in enumerate(evidence):
            spans = [span for span in self.spans(question_evidence, 1) if span.margin > threshold]
            answers = slice_answers(corpus, question, spans)
            texts.append(answers[0].text if answers else "")
        return texts


def slice_answers(corpus: Corpus, question: int, spans: Sequence[Span]) -> list[Answer]:
    """The spans as text, but for one that ends before its start or beyond its passage."""
    passages = corpus.passages_of[question]
    lengths = corpus.passages.lengths[passages]
    ends = lengths.cumsum()
    answers = []
    for span in spans:
        index = int(ends.searchsorted(span.start_position, "right"))
        if not span.start_position <= span.end_position < ends[index]:
            continue
        shift = corpus.passages.firsts[passages[index]] - ends[index] + lengths[index]
        start_char = int(corpus.passages.offsets[span.start_position + shift, 0])
        end_char = int(corpus.passages.offsets[span.end_position + shift, 1])
        text = corpus.passage_texts[passages[index]][start_char:end_char]
        answers.append(Answer(text, start_char, end_char, min(span.probability, 1.0), index))
    return answers
