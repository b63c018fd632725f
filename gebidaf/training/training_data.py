"""What a run trains on: the examples of one or more files, and held-out examples."""

import logging
import math
import os
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gebidaf.config import SAMPLE, SAMPLE_DIR, Config, Sources
from gebidaf.data.corpus import LabelledCorpus, TrainingCorpus
from gebidaf.data.soft_labels import SoftLabels
from gebidaf.data.tokens import has_words
from gebidaf.errors import InputError
from gebidaf.formats import downloads
from gebidaf.formats.datasets import read_dataset
from gebidaf.formats.examples import Dataset, Example, fingerprint
from gebidaf.inference.predictor import Predictor
from gebidaf.training.excerpting import excerpted
from gebidaf.training.teacher import soft_labels

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 5000
_TRAIN_SAMPLE = 400
_RETYPINGS = 2
_HEAVIEST = 1000


class DevSet(NamedTuple):
    name: str
    corpus: LabelledCorpus
    allows_no_answer: bool


@dataclass
class TrainingData:
    train: TrainingCorpus
    dev: list[DevSet]
    train_sample: LabelledCorpus
    """For train/F1 and train/EM."""
    soft_labels: SoftLabels | None
    fingerprints: dict[str, str]

    @property
    def has_unanswerable(self) -> bool:
        return not self.train.answered.all()

    def usual_answer_length(self) -> int:
        """The last token less the first, which 95% of the training answers stay within."""
        start, end = self.train.labels[self.train.answered].T
        return math.ceil(np.quantile(end - start, 0.95))


def gather(config: Config, fast: Predictor | None = None) -> TrainingData:
    """With a `fast` stage, the training examples are the excerpts that it picks."""
    paths, weights = zip(*_train_paths(config.sources), strict=True)
    datasets = [_read(path, config.sources.fields) for path in paths]
    files = [dataset.trainable for dataset in datasets]
    if not any(example.span for example in chain(*files)):
        reason = datasets[0].skips[0][1] if datasets[0].skips else "all are unanswerable"
        raise InputError(f"{datasets[0].path} has no answer to train on ({reason})")
    for dataset in datasets:
        if any(example.unanswerable for example in dataset.examples):
            logger.info("the model will learn to abstain: %s", dataset.why_no_answer)
    if dev_paths := _dev_paths(config.sources):
        datasets = [_read(path, config.sources.fields) for path in dev_paths]
        dev_files = [_labelled(dataset) for dataset in datasets]
    else:
        splits = [
            _hold_out(file, dataset.path) for file, dataset in zip(files, datasets, strict=True)
        ]
        files, dev_files = map(list, zip(*splits, strict=True))
    dev_files = [evenly(file, config.monitoring.dev_limit or len(file)) for file in dev_files]
    dev_sets = [
        DevSet(name, LabelledCorpus(file), dataset.allows_no_answer)
        for name, file, dataset in zip(_names(datasets), dev_files, datasets, strict=True)
    ]
    del datasets

    train, dev = list(chain(*files)), list(chain(*dev_files))
    logger.info("%d training and %d dev questions", len(train), len(dev))
    fingerprints = {"training data": fingerprint(train), "dev data": fingerprint(dev)}
    sample = LabelledCorpus(evenly(train, min(_TRAIN_SAMPLE, len(dev))))
    if fast:
        files = [excerpted(file, fast, config.staging.excerpt_len) for file in files]
    corpus = TrainingCorpus(
        list(chain(*files)),
        np.repeat(weights, [len(file) for file in files]),
        _RETYPINGS if config.recipe.retyping else 0,
    )
    taught = files[: config.recipe.teacher_files or None]
    labels = soft_labels(config, taught) if config.sources.teacher else None
    return TrainingData(corpus, dev_sets, sample, labels, fingerprints)


def dev_examples(sources: Sources) -> list[Example]:
    if paths := _dev_paths(sources):
        return [
            example for path in paths for example in _labelled(read_dataset(path, sources.fields))
        ]
    datasets = (read_dataset(path, sources.fields) for path, _ in _train_paths(sources))
    return [example for one in datasets for example in _hold_out(one.trainable, one.path)[1]]


def _listed(paths: str) -> list[str]:
    """Commas separate paths, unless they are part of one file's name."""
    names = [paths] if os.path.isfile(paths) else filter(None, map(str.strip, paths.split(",")))
    return [os.path.expanduser(name) for name in names]


def _train_paths(sources: Sources) -> list[tuple[str | Path, float]]:
    """Each file with its weight, which follows a colon."""
    weighted: list[tuple[str | Path, float]] = []
    for name in _listed(sources.train_path):
        weight = 1.0
        if (parts := re.fullmatch(r"(.+):(\d*\.?\d+)", name)) and not os.path.isfile(name):
            name, weight = parts[1], float(parts[2])
        if not 0 < weight <= _HEAVIEST:
            raise InputError(f"the weight of {name} must be over 0 and at most {_HEAVIEST}")
        weighted.append((SAMPLE_DIR / "train.json" if name == SAMPLE else name, weight))
    return weighted or [(_in_data_dir(sources, "train"), 1.0)]


def _dev_paths(sources: Sources) -> Sequence[str | Path]:
    """Empty if passages are to be held out."""
    if sources.dev_path or sources.train_path:
        return _listed(sources.dev_path)
    return [_in_data_dir(sources, "dev")]


def _names(datasets: Sequence[Dataset]) -> list[str]:
    """File names, or whole paths where two names are the same."""
    names = [dataset.path.name for dataset in datasets]
    return names if len(set(names)) == len(names) else [str(one.path) for one in datasets]


def _in_data_dir(sources: Sources, split: str) -> Path:
    folder = Path(sources.data_dir)
    lines = folder / f"{split}.context"
    # The JSON keeps letter case and all of dev's answers, so it wins where both are there.
    if lines.is_file() and not any(folder.glob(f"{split}-v{sources.squad_version}.json*")):
        return lines
    return downloads.squad_file(folder, split, sources.squad_version)


def _labelled(dataset: Dataset) -> list[Example]:
    examples = [e for e in dataset.examples if e.answers is not None and has_words(e.question)]
    if not examples:
        raise InputError(f"{dataset.path} has no labelled questions")
    return examples


def _read(path: str | Path, fields: str) -> Dataset:
    dataset = read_dataset(path, fields)
    logger.info("read %s", path)
    if dataset.repairs or dataset.skips or dataset.notes:
        logger.warning(
            "%s: %d labels repaired, %d ambiguous and %d skipped; --mode=check_data lists them",
            path,
            len(dataset.repairs),
            len(dataset.notes),
            len(dataset.skips),
        )
    return dataset


def _hold_out(examples: list[Example], path: Path) -> tuple[list[Example], list[Example]]:
    passages: dict[str, list[Example]] = {}
    for example in examples:
        passages.setdefault(example.context, []).append(example)
    if len(passages) < 2:
        raise InputError(f"{path} has one passage, so none can be held out; pass --dev_path")
    del passages[next(example.context for example in examples if example.span)]  # one to train on
    rest = list(passages.values())
    random.Random(0).shuffle(rest)  # not the run's seed, so that runs can be compared
    dev: list[Example] = []
    while rest and len(dev) < min(_HELD_OUT_SHARE * len(examples), _MOST_HELD_OUT):
        dev += rest.pop()
    held = {example.context for example in dev}
    logger.info("no dev file: holding out %d whole passages of %d", len(held), len(passages) + 1)
    return [example for example in examples if example.context not in held], dev


def evenly(examples: Sequence[Example], count: int) -> list[Example]:
    count = min(count, len(examples))
    return [examples[index * len(examples) // count] for index in range(count)]
