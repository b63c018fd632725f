"""A teacher's view of training questions, and the targets that it gives a window."""

from dataclasses import dataclass

import numpy as np

from gebidaf.data.corpus import TrainingCorpus


@dataclass
class SoftLabels:
    positions: np.ndarray
    """(questions, 2, k): its likeliest starts and ends in the first questions' passages."""
    logits: np.ndarray
    """Their logits, over the teacher's null if it has one; -inf fills a short passage's list."""
    has_null: bool

    def over_windows(
        self, corpus: TrainingCorpus, windows: np.ndarray, width: int, null_token: bool
    ) -> np.ndarray:
        """(windows, 2, width): the softmax of the teacher's logits within each window.

        A row is all zeros where the teacher has nothing to say about the window.
        """
        questions = windows["question"] % len(corpus)  # a retyped question has its original's
        shift = corpus.passages.firsts[corpus.passage[questions]] - windows["first_token"]
        is_taught = questions < len(self.logits)
        questions = np.where(is_taught, questions, 0)
        columns = self.positions[questions] + shift[:, None, None]
        logits = self.logits[questions].astype(np.float32)
        inside = (columns >= 0) & (columns < windows["length"][:, None, None]) & (logits > -np.inf)
        if not self.has_null:  # It cannot tell that a window holds no answer.
            inside &= windows["labels"][:, :1, None] >= 0
        scores = np.full((len(windows), 2, width), -np.inf, np.float32)
        row, side, _ = np.nonzero(inside)
        scores[row, side, columns[inside] + null_token] = logits[inside]
        if self.has_null and null_token:
            scores[:, :, 0] = 0
        odds = np.exp(scores - scores.max(2, keepdims=True, initial=-1e9))
        return odds * is_taught[:, None, None] / np.maximum(odds.sum(2, keepdims=True), 1)
