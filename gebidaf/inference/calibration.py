"""How logits become scores, and when a reader abstains."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Calibration:
    """What was fitted or measured on held-out data."""

    temperature: float = 1.0
    """Of the softmax over spans."""
    ceiling: float = 1.0
    """What all spans' scores add up to at most."""
    threshold: float = 0.0
    """The model abstains unless its best span's logits beat the null's by more than this."""
    null_temperature: float = 0.0
    """If it is not 0, the null stands outside the softmax, and `answered` gives its share."""
    null_bias: float = 0.0
    dev_f1: float = 0.0
    step: int = 0

    @property
    def token_temperature(self) -> float:
        """For one softmax over the tokens and the null, as ensembles and teachers take."""
        return 1.0 if self.null_temperature else self.temperature

    def answered(self, best_margin: ArrayLike) -> np.ndarray:
        """The chance that there is an answer: a sigmoid of the best span's margin."""
        return (
            1 + np.tanh((np.asarray(best_margin) - self.null_bias) / self.null_temperature / 2)
        ) / 2
