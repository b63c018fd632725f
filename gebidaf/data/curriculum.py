"""What each training step sees: a function of the seed and the step, so that a resume is exact."""

import math
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from gebidaf.config import Config
from gebidaf.data.batches import Batch, Batcher, Shape
from gebidaf.data.buckets import assign_buckets, choose_buckets
from gebidaf.data.corpus import NO_TOKEN, TrainingCorpus
from gebidaf.data.windows import WindowSampler

_ORDER, _DROPOUT = 0, 1
_USUAL_EXAMPLES_PER_MINUTE = 20_000
_EPOCHS_WITHOUT_A_LIMIT = 10


class Lesson(NamedTuple):
    """One step's windows, and the context and question size that they are padded to."""

    windows: np.ndarray
    bucket: tuple[int, int]


class Curriculum:
    def __init__(self, corpus: TrainingCorpus, batcher: Batcher, config: Config) -> None:
        self.batcher = batcher
        self.recipe = config.recipe
        self.reading = config.reading
        self._sampler = WindowSampler(corpus, batcher)
        self._buckets: dict[bool, np.ndarray] = {}
        self._first_epochs: dict[bool, list[Lesson]] = {}

    def first_epoch(self, cropped: bool) -> list[Lesson]:
        if cropped not in self._first_epochs:
            self._first_epochs[cropped] = self._epoch(cropped, 0)
        return self._first_epochs[cropped]

    def lessons(self, done: int, total_steps: int) -> Iterator[Lesson]:
        """Those of the steps after the first `done`: crops first, and whole passages last."""
        crop_steps = round(self.recipe.crop_fraction * total_steps)
        if done < crop_steps:
            yield from islice(self._phase(cropped=True), done, crop_steps)
        last = total_steps - crop_steps if total_steps else None
        if last != 0:
            yield from islice(self._phase(cropped=False), max(done - crop_steps, 0), last)

    def _phase(self, cropped: bool) -> Iterator[Lesson]:
        yield from self.first_epoch(cropped)
        for epoch in count(1):
            yield from self._epoch(cropped, epoch)

    def _epoch(self, cropped: bool, epoch: int) -> list[Lesson]:
        rng = np.random.default_rng([self.recipe.seed, _ORDER, cropped, epoch])
        size = min(self.recipe.crop_len if cropped else math.inf, self.reading.context_len)
        null = self.batcher.null_token
        windows = rng.permutation(self._sampler.draw(int(size) - null, self.recipe.negatives, rng))
        questions = self.batcher.question_lengths(windows["question"])
        # Two columns at least, since Keras warns of a softmax over one.
        lengths = np.maximum(np.stack([windows["length"] + null, questions], 1), 2)
        if cropped not in self._buckets:
            fixed = np.array([[size, self.reading.question_len]])
            examples = self._expected_examples(cropped, len(windows))
            self._buckets[cropped] = (
                choose_buckets(lengths, examples) if self.recipe.bucketing else fixed
            )
        buckets = self._buckets[cropped]
        assigned = assign_buckets(lengths, buckets)
        lessons = []
        for index, bucket in enumerate(buckets.tolist()):
            members = windows[assigned == index]
            batches = math.ceil(len(members) / self.recipe.batch_size)
            lessons += [Lesson(members[i::batches], tuple(bucket)) for i in range(batches)]
        return [lessons[index] for index in rng.permutation(len(lessons))]

    def _expected_examples(self, cropped: bool, in_an_epoch: int) -> float:
        """Roughly how many a phase will see. It comes from the settings, so a resume agrees."""
        recipe = self.recipe
        limits = (
            recipe.num_epochs * in_an_epoch,
            recipe.max_steps * recipe.batch_size,
            recipe.minutes * _USUAL_EXAMPLES_PER_MINUTE,
        )
        total = min(filter(None, limits), default=_EPOCHS_WITHOUT_A_LIMIT * in_an_epoch)
        return max(total * (recipe.crop_fraction if cropped else 1 - recipe.crop_fraction), 1)

    def part(self, lesson: Lesson, step: int, index: int, parts: int, dropout_units: int) -> Batch:
        """One of the equal parts that a step's batch is computed in, with labels and dropout."""
        shape = Shape(math.ceil(self.recipe.batch_size / parts), *lesson.bucket)
        windows = lesson.windows[index::parts]
        batch = self.batcher.batch(windows, shape)
        labels = np.where(
            windows["labels"] == NO_TOKEN, 0, windows["labels"] + self.batcher.null_token
        )
        rng = np.random.default_rng([self.recipe.seed, _DROPOUT, step, index])
        if self.recipe.word_dropout:
            vectors = batch["word_vectors"]
            vectors *= _dropout_masks(vectors.shape, self.recipe.word_dropout, rng)
        return batch | {
            "labels": np.pad(labels, ((0, shape.rows - len(windows)), (0, 0))).astype(np.int32),
            "shares": (np.arange(shape.rows) < len(windows)) / np.float32(len(lesson.windows)),
            "dropout": _dropout_masks((shape.rows, dropout_units), self.recipe.dropout, rng),
        }


def _dropout_masks(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> np.ndarray:
    kept = rng.integers(2**16, size=shape, dtype=np.uint16) >= round(rate * 2**16)
    return kept * np.float32(1 / (1 - rate))
