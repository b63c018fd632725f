"""The one training loop."""

import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from gebidaf.backend import keras, reserve_one_region
from gebidaf.config import LENGTHS, Config
from gebidaf.data.batchers import batcher_class
from gebidaf.data.batches import Batch
from gebidaf.data.curriculum import BatchPlan, Curriculum
from gebidaf.environment import keep_freed_memory, release_freed_memory
from gebidaf.inference.saved import TrainedModel
from gebidaf.models.network import build_network
from gebidaf.training import schedule
from gebidaf.training.devices import OneDevice
from gebidaf.training.monitor import Monitor, not_finite
from gebidaf.training.pipeline import StepInput, prefetched
from gebidaf.training.run_folder import Checkpoint, Progress
from gebidaf.training.step import Step
from gebidaf.training.training_data import TrainingData

logger = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self, config: Config, data: TrainingData, model: TrainedModel, devices: OneDevice
    ) -> None:
        self.config = config
        self.devices = devices
        keep_freed_memory()
        reserve_one_region()
        self.network = build_network(
            model.architecture, config.runtime.mixed_precision, config.recipe.seed
        )
        self.step = Step(self.network, config.recipe, config.runtime.xla)
        devices.prepare(self.step)
        batcher = batcher_class(model.architecture)(
            data.train,
            model.vocabulary,
            model.architecture,
            config.reading.question_len,
            model.null_token,
        )
        self.curriculum = Curriculum(data.train, batcher, config, data.soft_labels)
        variables = self.network.named_variables()
        weights = model.weights or {name: value.numpy() for name, value in variables.items()}
        self.state = self.step.first_state(self.network.ordered(weights))
        self.progress = Progress()
        self._compiled: set[tuple[Any, ...]] = set()
        self._dev_tokens = sum(
            int(dev.corpus.passages.lengths[dev.corpus.passage].sum()) for dev in data.dev
        )

    def _parts(self, plan: BatchPlan, step: int) -> list[Batch]:
        """Those parts of the step's batch that this process computes."""
        devices, units = self.devices, self.network.dropout_units
        each = devices.parts_per_replica(self.config.recipe.batch_size, plan.bucket[0])
        parts = each * devices.replicas
        own = (
            index for index in range(parts) if index % devices.replicas in devices.local_replicas
        )
        return [self.curriculum.part(plan, step, index, parts, units) for index in own]

    def _step_input(self, plan: BatchPlan, step: int) -> StepInput:
        return len(plan.windows), self._parts(plan, step)

    def start(self, checkpoint: Checkpoint | None, started: float) -> None:
        """Takes up the checkpoint, if any. `started` is the time that a budget counts from."""
        is_planned = False
        if checkpoint:
            self.state, self.progress = self.step.unpack(checkpoint.tensors), checkpoint.progress
            settings = self.config.flat()
            is_planned = all(checkpoint.settings[name] == settings[name] for name in LENGTHS)
        # Workers time their steps together, so they plan whenever the chief does.
        if not self.devices.from_chief([np.array(is_planned, np.int64)])[0]:
            self._plan(started + 60 * self.config.recipe.minutes - self.progress.seconds)
        self._follow_chief()

    def _plan(self, deadline: float) -> None:
        """Settles the number of steps. A budget in minutes is turned into one here, once."""
        recipe, progress = self.config.recipe, self.progress
        progress.total_steps = schedule.counted_steps(recipe, self.curriculum)
        if not recipe.minutes:
            return
        each = schedule.seconds_per_step(self.curriculum, self.rehearse)
        evaluation = schedule.evaluation_seconds(self.curriculum, each, self._dev_tokens)
        each += evaluation / self.config.monitoring.eval_every
        steps = progress.step + max(int((deadline - time.monotonic() - evaluation) / each), 1)
        progress.total_steps = min(steps, progress.total_steps or steps)

    def rehearse(self, plan: BatchPlan) -> None:
        """Takes a step and throws its result away."""
        self._step(self.devices.place(self.state), self._parts(plan, 0), 1, 0.0, False)

    def _step(self, placed: Any, parts: list[Batch], step: int, rate: float, stop: bool) -> Any:
        result = self.devices.step(placed, parts, self.step.rates(step, rate), stop)
        if (shapes := tuple(array.shape for array in parts[0].values())) not in self._compiled:
            self._compiled.add(shapes)
            release_freed_memory()
        return result

    def _follow_chief(self) -> None:
        """Takes over the chief's state and progress, so that only it needs the run's folder."""
        counts = np.array([self.progress.step, self.progress.total_steps], np.int64)
        flat = [np.asarray(tensor) for tensor in keras.tree.flatten(self.state)]
        [counts], flat = self.devices.from_chief([counts]), self.devices.from_chief(flat)
        self.progress.step, self.progress.total_steps = counts.tolist()
        tensors = [keras.ops.convert_to_tensor(array) for array in flat]
        self.state = keras.tree.pack_sequence_as(self.state, tensors)

    def run(self, monitor: Monitor | None) -> None:
        """Trains to the end or to a signal. Only the chief has a monitor."""
        progress, total = self.progress, self.progress.total_steps
        plans = enumerate(self.curriculum.plans(progress.step, total), progress.step + 1)
        stream = prefetched(partial(self._step_input, plan, step) for step, plan in plans)
        placed = self.devices.place(self.state)
        bar = tqdm(
            None,
            "training",
            total or None,
            initial=progress.step,
            unit=" steps",
            dynamic_ncols=True,
            mininterval=2 if sys.stderr.isatty() else 30,
            maxinterval=60,
            disable=not monitor,
        )
        with _stop_signals() as received, bar, closing(stream):
            stopping, clock = 0.0, time.monotonic()
            for examples, parts in stream:
                step = progress.step + 1
                rate = schedule.learning_rate(self.config.recipe, step, total)
                placed, (loss, norm, stopping) = self._step(
                    placed, parts, step, rate, bool(received)
                )
                if not math.isfinite(loss + norm):
                    if monitor:
                        monitor.diverged()
                    raise not_finite(step)
                self.state = self.devices.fetch(placed)
                progress.step = step
                progress.examples += examples
                progress.seconds += time.monotonic() - clock
                bar.update()
                if monitor:
                    monitor.after_step(self.state, loss, norm, rate)
                if stopping:
                    break
                clock = time.monotonic()
            if monitor:
                monitor.finish(self.state, interrupted=bool(stopping))
        if stopping:
            raise Interrupted(received[0] if received else signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    """Training was stopped by the signal in `args`, and saved."""


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return
    numbers = (signal.SIGINT, signal.SIGTERM)
    previous = [signal.signal(n, lambda number, frame: received.append(number)) for n in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, previous, strict=True):
            signal.signal(number, handler)
