"""Several readers whose start and end probabilities are summed."""

from collections.abc import Sequence

import numpy as np

from gebidaf.data.corpus import Corpus
from gebidaf.inference.calibration import Calibration
from gebidaf.inference.decoding import Evidence, combine
from gebidaf.inference.predictor import Predictor


class Ensemble(Predictor):
    """Decodes by the first member's settings."""

    def __init__(self, members: Sequence[Predictor], weigh_by_f1: bool = False) -> None:
        self.members = members
        self.reading = members[0].reading
        self.can_abstain = any(member.can_abstain for member in members)
        self.trained_on_unanswerable = any(member.trained_on_unanswerable for member in members)
        fitted = [member.calibration for member in members]
        weights = np.array([max(one.dev_f1, 1e-6) if weigh_by_f1 else 1 for one in fitted])
        self._weights = weights / weights.sum()
        # The evidence has the members' temperatures in it already.
        self.calibration = Calibration(
            ceiling=float(self._weights @ [one.ceiling for one in fitted]),
            threshold=float(
                self._weights @ [one.threshold / one.token_temperature for one in fitted]
            ),
        )

    def read(self, corpus: Corpus, progress: bool = False) -> list[Evidence]:
        readings = [member.read(corpus, progress) for member in self.members]
        temperatures = [member.calibration.token_temperature for member in self.members]
        return [
            combine(
                list(zip(evidence, temperatures, self._weights, strict=True)),
                corpus.passages.lengths[passages].tolist(),
            )
            for passages, *evidence in zip(corpus.passages_of, *readings, strict=True)
        ]

    def attention(self, corpus: Corpus, centre: int) -> tuple[int, np.ndarray, np.ndarray]:
        return self.members[0].attention(corpus, centre)
