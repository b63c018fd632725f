"""A fast reader that reads everything, and a careful one that rereads its likeliest sentences."""

import numpy as np

from gebidaf.config import Staging
from gebidaf.data.corpus import Corpus
from gebidaf.inference.calibration import Calibration
from gebidaf.inference.decoding import Evidence, WindowLogits
from gebidaf.inference.excerpts import SEPARATOR, Run, choose_runs, run_texts
from gebidaf.inference.predictor import Predictor

_HOPELESS_MARGIN = -10


class TwoStages(Predictor):
    """The evidence is a weighted mean of the two stages' logits, over those sentences."""

    def __init__(
        self,
        fast: Predictor,
        careful: Predictor,
        staging: Staging,
        calibration: Calibration | None = None,
    ) -> None:
        """Without a calibration of its own, it takes the careful stage's."""
        self.fast, self.careful, self.staging = fast, careful, staging
        self.reading = careful.reading
        self.calibration = calibration or careful.calibration
        self.can_abstain = fast.can_abstain or careful.can_abstain
        self.trained_on_unanswerable = (
            fast.trained_on_unanswerable or careful.trained_on_unanswerable
        )

    def read(self, corpus: Corpus, progress: bool = False) -> list[Evidence]:
        evidence = self.fast.read(corpus, progress)
        runs = {
            question: choose_runs(corpus, question, first, self.staging.excerpt_len)
            for question, first in enumerate(evidence)
            if first.windows and not self._is_sure(first)
        }
        excerpts = Corpus(
            (corpus.question_texts[question], [SEPARATOR.join(run_texts(corpus, question, chosen))])
            for question, chosen in runs.items()
        )
        for question, second in zip(runs, self.careful.read(excerpts, progress), strict=True):
            evidence[question] = self._blended(evidence[question], second, runs[question])
        return evidence

    def _is_sure(self, first: Evidence) -> bool:
        """Whether the fast stage is sure of one span, or sure that there is none."""
        if self.staging.sure_score == 1:
            return False
        [best] = self.fast.spans(first)
        return best.probability > self.staging.sure_score * self.fast.calibration.ceiling or (
            first.has_null and best.margin < _HOPELESS_MARGIN
        )

    def _blended(self, first: Evidence, second: Evidence, runs: list[Run]) -> Evidence:
        """Each run is a window of its own, so that no span crosses what was left out."""
        fast = _comparable_logits(first, runs[-1][1])
        careful = _comparable_logits(second, sum(end - start for start, end in runs))
        weight, windows = self.staging.fast_weight, []
        for start, end in runs:
            own, careful = careful[:, : end - start], careful[:, end - start :]
            windows.append(WindowLogits(start, weight * fast[:, start:end] + (1 - weight) * own))
        return Evidence(windows, self.can_abstain)

    def attention(self, corpus: Corpus, centre: int) -> tuple[int, np.ndarray, np.ndarray]:
        return self.fast.attention(corpus, centre)


def _comparable_logits(evidence: Evidence, size: int) -> np.ndarray:
    """Logits without a null have no fixed zero, so their best is put there: it casts no vote."""
    logits = np.maximum(evidence.token_logits(size), -1e4)
    return logits if evidence.has_null else logits - logits.max(1, keepdims=True)
