"""Cutting passages into windows: overlapping ones to predict from, and drawn ones to train on."""

from functools import cached_property

import numpy as np

from gebidaf.data.batches import WINDOW, Batcher
from gebidaf.data.corpus import NO_TOKEN, TrainingCorpus
from gebidaf.vectors.vocabulary import SENTENCE_END_SHAPE

_LEAST_OVERLAP = 64
_CROP_MARGIN = 12
_DECOY_LEN = 16
_CANDIDATES = 4
_OTHER_ARTICLE_SHARE = 0.25
_OWN_PASSAGE_SHARE = 0.3
_SENTENCE_SHARE = 0.06

LABELLED_WINDOW = np.dtype([*WINDOW.descr, ("labels", np.int64, 2)])
"""With the answer's first and last token, counted from the window's start, or NO_TOKEN."""


def window_starts(length: int, capacity: int, longest_answer: int) -> list[int]:
    """Evenly spaced windows that cover `length` tokens; an answer lies whole in at least one."""
    if length <= capacity:
        return [0] if length else []
    overlap = min(max(min(_LEAST_OVERLAP, capacity // 2), longest_answer), capacity * 3 // 4)
    gaps = -(-(length - capacity) // (capacity - overlap))
    return [(length - capacity) * index // gaps for index in range(gaps + 1)]


class WindowSampler:
    """Draws an epoch's windows. Each question gets one that holds its answer, wherever that is."""

    def __init__(self, corpus: TrainingCorpus, batcher: Batcher) -> None:
        self.corpus = corpus
        self.batcher = batcher
        self._by_article = np.argsort(corpus.article, kind="stable")
        self._article_sizes = np.bincount(corpus.article)
        shapes = batcher.words["tags"][corpus.passages.words, 0]
        self._sentence_ends = np.r_[-1, np.flatnonzero(shapes == SENTENCE_END_SHAPE), len(shapes)]

    def draw(self, capacity: int, negatives: float, rng: np.random.Generator) -> np.ndarray:
        """`negatives` more windows for each question hold no answer."""
        corpus = self.corpus
        questions = self._weighted_questions(rng)
        passages, anchors = corpus.passage[questions], self._anchors[questions]
        windows = self._anywhere(questions, passages, capacity, rng)
        (start, end), answered = anchors.T, corpus.answered[questions]

        # Keep some text on both sides of the anchor, where the evidence usually is.
        slack = np.maximum(windows["length"] - (end - start + 1), 0)
        margin = np.minimum(_CROP_MARGIN, slack // 3)
        lowest = corpus.passages.firsts[passages]
        highest = lowest + corpus.passages.lengths[passages] - windows["length"]
        first = start - rng.integers(margin, slack - margin + 1)
        windows["first_token"] = np.clip(first, lowest, highest)
        if negatives:
            self._cut_some_to_a_sentence(windows, anchors, rng)
        labels = corpus.labels[questions] - windows["first_token"][:, None]
        labels = np.minimum(labels, windows["length"][:, None] - 1)
        windows["labels"][answered] = labels[answered]
        if not self.batcher.null_token:
            return windows

        # A passage that prediction would cut up shows the model one of its other windows too.
        long = questions[answered & (highest - lowest > capacity) & (capacity > 2 * _LEAST_OVERLAP)]
        extra = np.resize(rng.permutation(questions), int(negatives * len(questions)))
        extra = rng.permutation(extra)
        own_passage = np.append(
            np.ones(len(long), bool), rng.random(len(extra)) < _OWN_PASSAGE_SHARE
        )
        return np.append(
            windows, self._negatives(np.append(long, extra), own_passage, capacity, rng)
        )

    def _weighted_questions(self, rng: np.random.Generator) -> np.ndarray:
        """A weight of 2.3 shows a question twice, and a third time with a chance of 0.3."""
        chances, counts = np.modf(self.corpus.weights)
        if chances.any():
            counts += rng.random(len(counts)) < chances
        questions = np.repeat(np.arange(len(counts)), counts.astype(int))
        return questions if len(questions) else rng.integers(len(counts), size=1)

    @cached_property
    def _anchors(self) -> np.ndarray:
        """The span that each question's window is cut round: its answer, or else a decoy.

        The decoy is the stretch of the passage that shares most with the question. A window cut
        elsewhere would hold fewer question words than an answer's does, and give its label away.
        """
        corpus, words = self.corpus, self.batcher.words
        stems, rarity = words["stem"], words["rarity"]
        anchors = corpus.labels.copy()
        for question in np.flatnonzero(~corpus.answered).tolist():
            tokens = corpus.passages.tokens_of(corpus.passage[question])
            asked = corpus.questions.words[corpus.questions.tokens_of(question)]
            matches = stems[asked][:, None] == stems[corpus.passages.words[tokens]]
            length = min(_DECOY_LEN, matches.shape[1])
            seen = np.cumsum(np.c_[np.zeros(len(asked), bool), matches], 1)
            shared = rarity[asked] @ (seen[:, length:] > seen[:, : seen.shape[1] - length])
            best = np.flatnonzero(shared == shared.max())
            first = tokens.start + best[len(best) // 2]
            anchors[question] = first, first + max(length - 1, 0)
        return anchors

    def _anywhere(
        self, questions: np.ndarray, passages: np.ndarray, capacity: int, rng: np.random.Generator
    ) -> np.ndarray:
        lengths = self.corpus.passages.lengths[passages]
        windows = np.zeros(len(questions), LABELLED_WINDOW)
        windows["question"] = questions
        windows["length"] = np.minimum(lengths, capacity)
        shift = rng.integers(lengths - windows["length"] + 1)
        windows["first_token"] = self.corpus.passages.firsts[passages] + shift
        windows["labels"] = NO_TOKEN
        return windows

    def _negatives(
        self,
        questions: np.ndarray,
        own_passage: np.ndarray,
        capacity: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """For each question, a window without its answer: of a few, the one most like it."""
        corpus = self.corpus
        home = corpus.passage[questions]
        article = corpus.article[home]
        article_first = (self._article_sizes.cumsum() - self._article_sizes)[article]
        own_passage = own_passage & (corpus.passages.lengths[home] > 1.5 * capacity)
        other_article = rng.random(len(questions)) < _OTHER_ARTICLE_SHARE
        candidates = []
        for _ in range(_CANDIDATES):
            sibling = self._by_article[article_first + rng.integers(self._article_sizes[article])]
            stranger = rng.integers(len(corpus.article), size=len(questions))
            candidates.append(np.select([own_passage, other_article], [home, stranger], sibling))
        best, overlap = self._most_overlapping(questions, candidates, capacity, rng)
        best = best[overlap >= 0]
        middles = np.repeat((best["first_token"] + best["length"] // 2)[:, None], 2, 1)
        self._cut_some_to_a_sentence(best, middles, rng)
        return best

    def _cut_some_to_a_sentence(
        self, windows: np.ndarray, kept: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Users bring shorter passages than SQuAD has. `kept` is a span that has to stay."""
        cut = rng.random(len(windows)) < _SENTENCE_SHARE
        first, length = windows["first_token"][cut], windows["length"][cut]
        before, after = self._sentence_ends.searchsorted(kept[cut]).T
        new_first = np.maximum(first, self._sentence_ends[before - 1] + 1)
        windows["length"][cut] = (
            np.minimum(first + length, self._sentence_ends[after] + 1) - new_first
        )
        windows["first_token"][cut] = new_first

    def _most_overlapping(
        self,
        questions: np.ndarray,
        candidates: list[np.ndarray],
        capacity: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of one window in each of a question's candidate passages, the best, and its score."""
        windows = np.stack([self._anywhere(questions, one, capacity, rng) for one in candidates])
        overlap = np.stack([self._overlap(row) for row in windows])
        return windows[overlap.argmax(0), np.arange(len(questions))], overlap.max(0)

    def _overlap(self, windows: np.ndarray) -> np.ndarray:
        """The rarity of the question words in each window, or -1 if it may hold the answer."""
        corpus, words = self.corpus, self.batcher.words
        stems, rarity, text = words["stem"], words["rarity"], corpus.passages.words
        scores = np.full(len(windows), -1.0)
        columns = (windows[name].tolist() for name in ("question", "first_token", "length"))
        for index, (question, first, length) in enumerate(zip(*columns, strict=True)):
            start, end = corpus.labels[question]
            shown = stems[text[first : first + length]]
            if start != NO_TOKEN and (
                (first <= end and start < first + length)
                or stems[text[start : end + 1]].tobytes() in shown.tobytes()
            ):
                continue
            asked = corpus.questions.words[corpus.questions.tokens_of(question)]
            scores[index] = rarity[asked] @ (stems[asked][:, None] == shown).any(1)
        return scores
