"""A model's reading of labelled questions, and the scores and fits that follow from it."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gebidaf.data.corpus import NO_TOKEN, Corpus, LabelledCorpus
from gebidaf.evaluation import calibration
from gebidaf.evaluation.metrics import mark, score
from gebidaf.inference.answer import Answer
from gebidaf.inference.calibration import Calibration
from gebidaf.inference.decoding import Evidence
from gebidaf.inference.predictor import Predictor

_UNREAD_LOG_PROBABILITY = -20
"""Stands in for that of a label which a second stage was never handed."""


def best_answers(
    predictor: Predictor, corpus: Corpus, evidence: Sequence[Evidence], abstain: bool
) -> list[Answer | None]:
    """One for each question, or None for no answer."""
    min_score = None if abstain else 0
    found = (
        predictor.answers(corpus, question, predictor.spans(one), min_score)
        for question, one in enumerate(evidence)
    )
    return [answers[0] if answers else None for answers in found]


class Assessment:
    def __init__(self, predictor: Predictor, corpus: LabelledCorpus, version_2: bool) -> None:
        self.predictor = predictor
        self.corpus = corpus
        self.version_2 = version_2
        self.evidence = predictor.read(corpus, progress=True)

    def answers(self, abstain: bool) -> list[Answer | None]:
        return best_answers(self.predictor, self.corpus, self.evidence, abstain)

    def predictions(self, abstain: bool) -> list[str]:
        return [answer.text if answer else "" for answer in self.answers(abstain)]

    def scores(self, abstain: bool) -> dict[str, float]:
        return score(self.corpus.examples, self.predictions(abstain), self.version_2)

    def loss(self) -> float:
        """The mean negative log-likelihood of the labelled start and end, or of the null."""
        losses = []
        for question, evidence in enumerate(self.evidence):
            labels = self.corpus.labels[question]
            if labels[0] != NO_TOKEN:
                labels = labels - self.corpus.passages.firsts[self.corpus.passage[question]]
            elif not (evidence.has_null and self.corpus.examples[question].unanswerable):
                continue
            if evidence.windows:  # NO_TOKEN, being -1, picks the null's column
                chosen = evidence.log_probabilities(size=labels.max() + 1)[(0, 1), labels]
                losses.append(-np.where(np.isneginf(chosen), _UNREAD_LOG_PROBABILITY, chosen).sum())
        return float(np.mean(losses)) if losses else 0.0

    @cached_property
    def _best(self) -> np.ndarray:
        """Rows of each best span's margin, probability, exact match, and F1 over abstaining."""
        rows = []
        for question, (example, evidence) in enumerate(
            zip(self.corpus.examples, self.evidence, strict=True)
        ):
            spans = self.predictor.spans(evidence, 1)
            answers = self.predictor.answers(self.corpus, question, spans, 0)
            given = mark(answers[0].text if answers else "", example.answers or (), self.version_2)
            margin, probability = spans[0][2:] if spans else (-np.inf, 0)
            gain = -1 if example.unanswerable else given.f1
            rows.append((margin, probability, given.exact and not example.unanswerable, gain))
        return np.array(rows, float).T

    def calibration_error(self) -> float:
        return calibration.calibration_error(self._best[1], self._best[2])

    def tuned_threshold(self) -> float:
        return calibration.best_f1_threshold(self._best[0], self._best[3])


def refit(assessments: Sequence[Assessment], tune_threshold: bool) -> Calibration:
    """The calibration of one predictor that suits all of these questions."""
    predictor = assessments[0].predictor
    margins, _, right, gains = np.hstack([one._best for one in assessments])
    if np.isfinite(margins).sum() < calibration.LEAST_QUESTIONS:
        return predictor.calibration
    evidence = [question for one in assessments for question in one.evidence]
    threshold, longest = predictor.calibration.threshold, predictor.reading.max_ans_len
    examples = (example for one in assessments for example in one.corpus.examples)
    if predictor.can_abstain and any(example.unanswerable for example in examples):
        files = [number for number, one in enumerate(assessments) for _ in one.evidence]
        fitted = calibration.fit_scores_and_null(evidence, right, longest, files)
        threshold = calibration.best_f1_threshold(margins, gains) if tune_threshold else threshold
    else:
        fitted = Calibration(*calibration.fit_scores(evidence, right, longest))
        if predictor.can_abstain and not predictor.trained_on_unanswerable:
            threshold = calibration.answerable_threshold(margins)
    return dataclasses.replace(fitted, threshold=threshold)
