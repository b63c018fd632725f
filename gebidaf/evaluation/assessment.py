"""A model's reading of labelled questions, and the scores and fits that follow from it."""

import dataclasses
from functools import cached_property

import numpy as np

from gebidaf.data.corpus import NO_TOKEN, LabelledCorpus
from gebidaf.evaluation import calibration
from gebidaf.evaluation.metrics import mark, score
from gebidaf.inference.predictor import Predictor, slice_answers
from gebidaf.inference.saved import Fit


class Assessment:
    def __init__(self, predictor: Predictor, corpus: LabelledCorpus, version_2: bool) -> None:
        self.predictor = predictor
        self.corpus = corpus
        self.version_2 = version_2
        self.evidence = predictor.read(corpus, progress=True)

    def predictions(self, abstain: bool) -> list[str]:
        return self.predictor.best_texts(self.corpus, self.evidence, abstain)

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
                losses.append(-evidence.log_probabilities()[(0, 1), labels].sum())
        return float(np.mean(losses)) if losses else 0.0

    @cached_property
    def _best(self) -> np.ndarray:
        """Rows of each best span's margin, probability, exact match, and F1 over abstaining."""
        rows = []
        for question, (example, evidence) in enumerate(
            zip(self.corpus.examples, self.evidence, strict=True)
        ):
            spans = self.predictor.spans(evidence, 1)
            answers = slice_answers(self.corpus, question, spans)
            given = mark(answers[0].text if answers else "", example.answers or (), self.version_2)
            margin, probability = spans[0][2:] if spans else (-np.inf, 0)
            gain = -1 if example.unanswerable else given.f1
            rows.append((margin, probability, given.exact and not example.unanswerable, gain))
        return np.array(rows, float).T

    def calibration_error(self) -> float:
        return calibration.calibration_error(self._best[1], self._best[2])

    def tuned_threshold(self) -> float:
        return calibration.best_f1_threshold(self._best[0], self._best[3])

    def refit(self, fit: Fit, tune_threshold: bool) -> Fit:
        """`fit` with the temperature and threshold that suit these questions."""
        margins, _, right, _ = self._best
        if np.isfinite(margins).sum() < calibration.LEAST_QUESTIONS:
            return fit
        max_ans_len = self.predictor.reading.max_ans_len
        temperature, ceiling = calibration.fit_scores(self.evidence, right, max_ans_len)
        threshold = fit.threshold
        if any(example.unanswerable for example in self.corpus.examples):
            threshold = self.tuned_threshold() if tune_threshold else threshold
        elif self.predictor.can_abstain and not self.predictor.trained_on_unanswerable:
            threshold = calibration.answerable_threshold(margins)
        return dataclasses.replace(
            fit, temperature=temperature, ceiling=ceiling, threshold=threshold
        )
