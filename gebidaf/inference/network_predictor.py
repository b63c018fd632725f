"""One network reading a corpus: windows to batches to logits."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gebidaf.data.batchers import batcher_class
from gebidaf.data.batches import WINDOW, Batch, Batcher
from gebidaf.data.corpus import Corpus
from gebidaf.data.typos import respelled
from gebidaf.data.windows import window_starts
from gebidaf.inference.cancellation import stop_if_cancelled
from gebidaf.inference.decoding import Evidence, WindowLogits
from gebidaf.inference.planning import LOGITS, Engine, Job, plan_jobs, threads
from gebidaf.inference.predictor import Predictor
from gebidaf.inference.saved import TrainedModel

logger = logging.getLogger(__name__)

_PLACED_WINDOW = np.dtype([*WINDOW.descr, ("position", np.int64)])


class NetworkPredictor(Predictor):
    model: TrainedModel

    def __init__(self, model: TrainedModel, engine: Engine) -> None:
        self.model, self.engine = model, engine
        self.reading = model.reading
        self.calibration = model.calibration
        self.can_abstain = model.null_token
        self.trained_on_unanswerable = model.trained_on_unanswerable
        self._has_warned = False

    def batcher(self, corpus: Corpus) -> Batcher:
        model = self.model
        if self.reading.fix_typos:
            corpus = respelled(corpus, model.vocabulary.table)
        return batcher_class(model.architecture)(
            corpus,
            model.vocabulary,
            model.architecture,
            self.reading.question_len,
            model.null_token,
        )

    def read(self, corpus: Corpus, progress: bool = False) -> list[Evidence]:
        null = self.model.null_token
        evidence = [Evidence([], null) for _ in range(len(corpus))]
        windows = self.windows(corpus)
        if not len(windows):
            return evidence
        self._warn_of_long_questions(corpus)
        batcher = self.batcher(corpus)
        logits: list[np.ndarray] = [np.empty(0)] * len(windows)
        lengths = windows["length"].tolist()

        def run(job: Job) -> None:
            both = np.stack(self._outputs(batcher, windows, job, LOGITS), 1)
            both = both[:, :, 1:] - both[:, :, :1] if null else both
            for row, index in enumerate(job.windows.tolist()):
                logits[index] = both[row, :, : lengths[index]]

        _run_all(run, self.jobs(batcher, windows), progress)
        for (question, _, _, position), window_logits in zip(windows.tolist(), logits, strict=True):
            evidence[question].windows.append(WindowLogits(position, window_logits))
        return evidence

    def attention(self, corpus: Corpus, centre: int) -> tuple[int, np.ndarray, np.ndarray]:
        null, total = self.model.null_token, int(corpus.passages.lengths[0])
        length = min(total, self.reading.context_len - null)
        first = int(np.clip(centre - length // 2, 0, total - length))
        batcher, window = self.batcher(corpus), np.array([(0, first, length)], WINDOW)
        asked = int(batcher.question_lengths(window["question"])[0])
        [job] = self.jobs(batcher, window)
        [weights] = self._outputs(batcher, window, job, ["attention"])
        tokens = batcher.question_tokens(window["question"], asked)[0]
        return first, tokens, weights[0, null : null + length, :asked]

    def windows(self, corpus: Corpus) -> np.ndarray:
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

    def jobs(self, batcher: Batcher, windows: np.ndarray) -> list[Job]:
        return plan_jobs(batcher.sizes(windows), self.reading, self.engine.padding)

    def _outputs(
        self, batcher: Batcher, windows: np.ndarray, job: Job, names: Sequence[str]
    ) -> list[np.ndarray]:
        tight = self.engine.padding != "fixed"
        batch: Batch = batcher.batch(windows[job.windows], job.shape, tight)
        return self.engine.run(batch, names, alone=len(job.windows) == len(windows))

    def _warn_of_long_questions(self, corpus: Corpus) -> None:
        if not self._has_warned and corpus.questions.lengths.max() > self.reading.question_len:
            self._has_warned = True
            logger.warning(
                "questions of over %d tokens lose their middle; question_len raises that limit",
                self.reading.question_len,
            )


def _run_all(run: Callable[[Job], None], jobs: Sequence[Job], progress: bool) -> None:
    """Side by side, since one batch does not keep several cores busy."""
    if len(jobs) == 1:
        return run(jobs[0])
    pool = ThreadPoolExecutor(threads())
    try:
        results = pool.map(run, jobs)
        if progress:
            from tqdm import tqdm

            results = tqdm(
                results, "reading", len(jobs), unit=" batches", delay=2, leave=False, disable=None
            )
        for _ in results:
            stop_if_cancelled()
    finally:
        pool.shutdown(cancel_futures=True)
