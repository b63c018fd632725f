"""One model reading a corpus: windows to batches to logits."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from gebidaf.config import Reading
from gebidaf.data.batches import WINDOW, Batch, Batcher, Shape
from gebidaf.data.corpus import Corpus
from gebidaf.data.windows import window_starts
from gebidaf.environment import usable_cores
from gebidaf.inference.decoding import Evidence, WindowLogits
from gebidaf.inference.saved import SavedModel

CALLS_BEFORE_COMPILING = 2
SINGLE_SIZES = (96, 144, 192, 256)
"""Few, since each is a wait for the compiler."""
_MOST_READ_SINGLY = 4
_BATCH_SIZES = (64, 96, 128, 160, 192, 256, 320)
_QUESTION_SIZES = (20,)
_LOOSE_STEPS = (8, 8)
_MOST_THREADS = 6
_PLACED_WINDOW = np.dtype([*WINDOW.descr, ("position", np.int64)])


class Engine(Protocol):
    """Whatever runs the network."""

    def compiles(self, shape: Shape, windows: int) -> bool:
        """Whether these windows should be padded to exactly this shape, and run compiled."""

    def run(self, batch: Batch, compiled: bool) -> Batch: ...


@dataclass
class Member:
    model: SavedModel
    engine: Engine

    @property
    def reading(self) -> Reading:
        return self.model.reading

    def batcher(self, corpus: Corpus) -> Batcher:
        model = self.model
        return Batcher(
            corpus,
            model.vocabulary,
            model.architecture,
            self.reading.question_len,
            model.null_token,
        )

    def read(self, corpus: Corpus, progress: bool = False) -> list[Evidence]:
        null = self.model.null_token
        batcher = self.batcher(corpus)
        windows = self._windows(corpus)
        logits: list[np.ndarray] = [np.empty(0)] * len(windows)
        batches = list(self._batches(batcher, windows))

        def run(chosen: np.ndarray, shape: Shape, compiled: bool) -> None:
            outputs = self.engine.run(batcher.batch(windows[chosen], shape), compiled)
            both = np.stack([outputs["start_logits"], outputs["end_logits"]], 1)
            both = both[:, :, 1:] - both[:, :, :1] if null else both
            for row, index in enumerate(chosen.tolist()):
                logits[index] = both[row, :, : windows["length"][index]]

        _run_all(run, batches, progress)
        evidence = [Evidence([], null) for _ in range(len(corpus))]
        for (question, _, _, position), window_logits in zip(windows.tolist(), logits, strict=True):
            evidence[question].windows.append(WindowLogits(position, window_logits))
        return evidence

    def attention(self, batcher: Batcher, window: np.ndarray) -> np.ndarray:
        """(window tokens, question tokens): where each token of one window looks."""
        null, length = self.model.null_token, int(window["length"][0])
        asked = int(batcher.question_lengths(window["question"])[0])
        [(_, shape, compiled)] = self._batches(batcher, window)
        outputs = self.engine.run(batcher.batch(window, shape), compiled)
        return outputs["attention"][0, null : null + length, :asked]

    def _windows(self, corpus: Corpus) -> np.ndarray:
        capacity = self.reading.context_len - self.model.null_token
        firsts, lengths = corpus.passages.firsts.tolist(), corpus.passages.lengths.tolist()
        windows = []
        for question, passages in enumerate(corpus.passages_of):
            position = 0
            for passage in passages:
                length = lengths[passage]
                for start in window_starts(length, capacity, self.reading.max_ans_len):
                    size = min(length, capacity)
                    windows.append((question, firsts[passage] + start, size, position + start))
                position += length
        return np.array(windows, _PLACED_WINDOW)

    def _batches(
        self, batcher: Batcher, windows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Shape, bool]]:
        """Indices into `windows`, their padded shape, and whether that shape is compiled."""
        reading = self.reading
        lengths = windows["length"] + self.model.null_token
        asked = batcher.question_lengths(windows["question"])
        singly = len(windows) <= _MOST_READ_SINGLY
        buckets = np.stack(
            [
                _round_up(lengths, SINGLE_SIZES if singly else _BATCH_SIZES, reading.context_len),
                _round_up(asked, () if singly else _QUESTION_SIZES, reading.question_len),
            ],
            1,
        )
        loose = []
        for bucket in set(map(tuple, buckets.tolist())):
            chosen = np.flatnonzero((buckets == bucket).all(1))
            shape = Shape(1 if singly else max(reading.batch_tokens // bucket[0], 1), *bucket)
            if self.engine.compiles(shape, len(chosen)):
                for first in range(0, len(chosen), shape.rows):
                    yield chosen[first : first + shape.rows], shape, True
            else:
                loose += chosen.tolist()

        # The rest are padded as far as their batch needs, longest first. Sizes go up in steps,
        # since oneDNN builds and keeps megabytes of kernels for each new shape.
        steps = (2, 2) if singly else _LOOSE_STEPS
        sizes = -(-np.stack([lengths, np.maximum(asked, 1)], 1) // steps) * steps
        rest = np.array(loose, np.int64)[np.lexsort(-sizes[loose].T[::-1])]
        while len(rest):
            chosen, rest = np.split(rest, [max(reading.batch_tokens // sizes[rest[0], 0], 1)])
            yield chosen, Shape(len(chosen), *sizes[chosen].max(0).tolist()), False


def _round_up(lengths: np.ndarray, sizes: Sequence[int], limit: int) -> np.ndarray:
    ladder = np.array([*(size for size in sizes if size < limit), limit])
    return ladder[ladder.searchsorted(lengths)]


def _run_all(run: Callable[..., None], batches: Sequence[tuple[Any, ...]], progress: bool) -> None:
    """Side by side, since one batch's scans do not keep several cores busy."""
    if len(batches) == 1:
        return run(*batches[0])
    pool = ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS))
    try:
        jobs = [pool.submit(run, *batch) for batch in batches]
        for job in (
            tqdm(jobs, "reading", unit=" batches", delay=2, leave=False, disable=None)
            if progress
            else jobs
        ):
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)
