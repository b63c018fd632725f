"""What each training step sees: a function of the seed and the step, so that a resume is exact."""

import math
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from gebidaf.config import Config
from gebidaf.data.batches import Batch, Batcher, Shape
from gebidaf.data.buckets import assign_buckets, choose_buckets, holding_all
from gebidaf.data.corpus import NO_TOKEN, TrainingCorpus
from gebidaf.data.soft_labels import SoftLabels
from gebidaf.data.windows import WindowSampler

_ORDER, _DROPOUT = 0, 1
_USUAL_EXAMPLES_PER_MINUTE = 20_000
_EPOCHS_WITHOUT_A_LIMIT = 10


class BatchPlan(NamedTuple):
    """One step's windows, and the context and question size that they are padded to."""

    windows: np.ndarray
    bucket: tuple[int, int]


class Curriculum:
    def __init__(
        self,
        corpus: TrainingCorpus,
        batcher: Batcher,
        config: Config,
        soft_labels: SoftLabels | None = None,
    ) -> None:
        self.corpus = corpus
        self.soft_labels = soft_labels
        self.batcher = batcher
        self.recipe = config.recipe
        self.reading = config.reading
        self._sampler = WindowSampler(corpus, batcher)
        self._buckets: dict[bool, np.ndarray] = {}
        self._first_epochs: dict[bool, list[BatchPlan]] = {}

    def first_epoch(self, cropped: bool) -> list[BatchPlan]:
        if cropped not in self._first_epochs:
            self._first_epochs[cropped] = self._epoch(cropped, 0)
        return self._first_epochs[cropped]

    def plans(self, done: int, total_steps: int) -> Iterator[BatchPlan]:
        """Those of the steps after the first `done`: crops first, and whole passages last."""
        crop_steps = round(self.recipe.crop_fraction * total_steps)
        if done < crop_steps:
            yield from islice(self._phase(cropped=True), done, crop_steps)
        last = total_steps - crop_steps if total_steps else None
        if last != 0:
            yield from islice(self._phase(cropped=False), max(done - crop_steps, 0), last)

    def _phase(self, cropped: bool) -> Iterator[BatchPlan]:
        yield from self.first_epoch(cropped)
        for epoch in count(1):
            yield from self._epoch(cropped, epoch)

    def _epoch(self, cropped: bool, epoch: int) -> list[BatchPlan]:
        rng = np.random.default_rng([self.recipe.seed, _ORDER, cropped, epoch])
        size = min(self.recipe.crop_len if cropped else math.inf, self.reading.context_len)
        null = self.batcher.null_token
        windows = rng.permutation(self._sampler.draw(int(size) - null, self.recipe.negatives, rng))
        if self.corpus.retypings:
            variant = rng.integers(1, self.corpus.retypings + 1, len(windows))
            variant *= rng.random(len(windows)) < self.recipe.retyping
            windows["question"] += variant * len(self.corpus)
        # Two columns at least, since Keras warns of a softmax over one.
        lengths = np.maximum(self.batcher.sizes(windows), 2)
        if cropped not in self._buckets:
            fixed = np.array([[size, self.reading.question_len]])
            examples = self._expected_examples(cropped, len(windows))
            self._buckets[cropped] = (
                choose_buckets(lengths, examples, self.recipe.max_buckets)
                if self.recipe.bucketing
                else fixed
            )
        buckets = holding_all(lengths, self._buckets[cropped])
        assigned = assign_buckets(lengths, buckets)
        plans = []
        for index, bucket in enumerate(buckets.tolist()):
            members = windows[assigned == index]
            batches = math.ceil(len(members) / self.recipe.batch_size)
            plans += [BatchPlan(members[i::batches], tuple(bucket)) for i in range(batches)]
        return [plans[index] for index in rng.permutation(len(plans))]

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

    def part(self, plan: BatchPlan, step: int, index: int, parts: int, dropout_units: int) -> Batch:
        """One of the equal parts that a step's batch is computed in, with targets and dropout."""
        shape = Shape(math.ceil(self.recipe.batch_size / parts), *plan.bucket)
        windows = plan.windows[index::parts]
        batch = self.batcher.batch(windows, shape)
        targets = np.zeros((shape.rows, 2, shape.context), np.float32)
        targets[: len(windows)] = self._targets(windows, shape.context)
        rng = np.random.default_rng([self.recipe.seed, _DROPOUT, step, index])
        if self.recipe.word_dropout:
            vectors = batch["word_vectors"]
            vectors *= _dropout_masks(vectors.shape, self.recipe.word_dropout, rng)
        return batch | {
            "context_targets": np.ascontiguousarray(targets.swapaxes(1, 2)),
            "shares": (np.arange(shape.rows) < len(windows)) / np.float32(len(plan.windows)),
            "dropout": _dropout_masks((shape.rows, dropout_units), self.recipe.dropout, rng),
            "seed": rng.integers(2**30, size=1, dtype=np.int32),
        }

    def _targets(self, windows: np.ndarray, width: int) -> np.ndarray:
        """(windows, 2, width): the distributions of start and end that the model should give."""
        null = self.batcher.null_token
        labels = np.where(windows["labels"] == NO_TOKEN, 0, windows["labels"] + null)
        gold = labels[:, :, None] == np.arange(width)
        if self.soft_labels is None:
            return gold
        soft = self.soft_labels.over_windows(self.corpus, windows, width, null)
        weight = self.recipe.teacher_weight * soft.any(2, keepdims=True)
        return (1 - weight) * gold + weight * soft


def _dropout_masks(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> np.ndarray:
    kept = rng.integers(2**16, size=shape, dtype=np.uint16) >= round(rate * 2**16)
    return kept * np.float32(1 / (1 - rate))
