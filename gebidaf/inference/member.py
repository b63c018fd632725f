"""One model reading a corpus: windows to batches to logits."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from gebidaf.config import Reading
from gebidaf.data.batches import WINDOW, Batch, Batcher
from gebidaf.data.corpus import Corpus
from gebidaf.data.windows import window_starts
from gebidaf.environment import release_freed_memory
from gebidaf.inference.decoding import Evidence, WindowLogits
from gebidaf.inference.planning import Engine, Job, fixed_shapes, plan, threads
from gebidaf.inference.saved import SavedModel

_PLACED_WINDOW = np.dtype([*WINDOW.descr, ("position", np.int64)])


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

        def run(job: Job) -> None:
            outputs = self._outputs(batcher, windows, job)
            both = np.stack([outputs["start_logits"], outputs["end_logits"]], 1)
            both = both[:, :, 1:] - both[:, :, :1] if null else both
            for row, index in enumerate(job.windows.tolist()):
                logits[index] = both[row, :, : windows["length"][index]]

        _run_all(run, self._jobs(batcher, windows), progress)
        evidence = [Evidence([], null) for _ in range(len(corpus))]
        for (question, _, _, position), window_logits in zip(windows.tolist(), logits, strict=True):
            evidence[question].windows.append(WindowLogits(position, window_logits))
        return evidence

    def attention(self, batcher: Batcher, window: np.ndarray) -> np.ndarray:
        """(window tokens, question tokens): where each token of one window looks."""
        null, length = self.model.null_token, int(window["length"][0])
        asked = int(batcher.question_lengths(window["question"])[0])
        [job] = self._jobs(batcher, window)
        return self._outputs(batcher, window, job)["attention"][0, null : null + length, :asked]

    def warm_up(self, batches: bool) -> None:
        corpus = Corpus([("Ready?", ["Yes"])])
        batcher, window = self.batcher(corpus), self._windows(corpus)
        shapes = fixed_shapes(self.reading, True, self.engine.on_cpu)
        if batches:
            shapes += fixed_shapes(self.reading, False, self.engine.on_cpu)
        else:  # batches will run as the plain graph, which takes a trace
            self._outputs(batcher, window, Job(np.array([0]), shapes[0], False))
        for shape in shapes:
            self.engine.expect(shape)
            job = Job(np.array([0]), shape, self.engine.compiles(shape, 1))
            self._outputs(batcher, window, job)
            release_freed_memory()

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

    def _jobs(self, batcher: Batcher, windows: np.ndarray) -> list[Job]:
        lengths = windows["length"] + self.model.null_token
        asked = batcher.question_lengths(windows["question"])
        return list(plan(lengths, asked, self.reading, self.engine))

    def _outputs(self, batcher: Batcher, windows: np.ndarray, job: Job) -> Batch:
        batch = batcher.batch(windows[job.windows], job.shape, tight=not job.compiled)
        return self.engine.run(batch, job.compiled)


def _run_all(run: Callable[[Job], None], jobs: Sequence[Job], progress: bool) -> None:
    """Side by side, since one batch's scans do not keep several cores busy."""
    if len(jobs) == 1:
        return run(jobs[0])
    pool = ThreadPoolExecutor(threads())
    try:
        futures = [pool.submit(run, job) for job in jobs]
        for future in (
            tqdm(futures, "reading", unit=" batches", delay=2, leave=False, disable=None)
            if progress
            else futures
        ):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
