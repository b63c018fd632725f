"""Examples per second over an epoch's mix of batch shapes, batch building included."""

import dataclasses
import json
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.timing import Figures, peak_gb, seconds
from gebidaf import read_dataset
from gebidaf.data.curriculum import BatchPlan
from gebidaf.environment import own_the_process
from gebidaf.formats.inspection import as_squad
from gebidaf.training import schedule
from gebidaf.training.first_model import first_model
from gebidaf.training.run_folder import RunFolder
from gebidaf.training.session import settle
from gebidaf.training.training_data import gather


def _trainer(settings: dict[str, Any]) -> Any:
    # In the command's order: the file's text is gone before the backend loads.
    own_the_process()
    config, parent, _ = settle(RunFolder(Path()), settings, None)
    data = gather(config)
    model = first_model(config, data, parent)
    from gebidaf.training.devices import open_devices
    from gebidaf.training.loop import Trainer

    return Trainer(config, data, model, open_devices(config.runtime))


def step_seconds(settings: dict[str, Any], context: int) -> float:
    """For a batch that is padded to this size."""
    trainer = _trainer(settings)
    windows = trainer.curriculum.first_epoch(cropped=False)[0].windows
    plan = BatchPlan(windows, (context, 32))
    return median([seconds(trainer.rehearse, plan) for _ in range(5)][1:])


def rate(settings: dict[str, Any], timings: int = 2) -> Figures:
    trainer = _trainer(settings)
    first_calls: dict[tuple[int, int], float] = {}

    def rehearse(plan: BatchPlan) -> None:
        first_calls.setdefault(plan.bucket, seconds(trainer.rehearse, plan))

    each = schedule.seconds_per_step(trainer.curriculum, rehearse, timings)
    plans = trainer.curriculum.first_epoch(cropped=False)
    return {
        "examples_per_second": float(np.mean([len(one.windows) for one in plans])) / each,
        "shapes": len(first_calls),
        "first_calls_seconds": sum(first_calls.values()),
        "peak_gb": peak_gb(),
    }


def stock_rate(settings: dict[str, Any]) -> Figures:
    """The peer: the same gebidaf with Keras's own GRUs, on whole batches of 400 by 27 tokens."""
    from gebidaf.backend import Tensor, keras
    from gebidaf.layers.base import Block
    from gebidaf.layers.mixtures import Wide, multiplied
    from gebidaf.models import first_encoder, gebidaf

    class StockBiGRU(Block):
        def __init__(self, units: int, cell: str, name: str) -> None:
            super().__init__(name=name)
            self.rnn = keras.layers.Bidirectional(keras.layers.GRU(units, return_sequences=True))

        def call(self, inputs: Wide, mask: Tensor, training: bool) -> Tensor:
            return self.rnn(multiplied(inputs), mask=mask, training=training)

    for module in (first_encoder, gebidaf):
        vars(module)["BiRNN"] = StockBiGRU
    return rate(settings | {"bucketing": False, "xla": False, "part_tokens": 10**9})


def write_copies(source: str, copies: int, path: Path) -> None:
    """A training set `copies` times as large, in which no two copies share a passage."""
    dataset = read_dataset(source)
    dataset.examples = [
        dataclasses.replace(example, context=f"{example.context} ({copy})")
        for copy in range(copies)
        for example in dataset.trainable
    ]
    path.write_text(json.dumps(as_squad(dataset)))
