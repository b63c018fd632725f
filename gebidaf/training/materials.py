"""What a run trains on: examples, held-out examples, and a model to start from."""

import dataclasses
import hashlib
import logging
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gebidaf.config import BUNDLED, BUNDLED_DIR, SAMPLE, SAMPLE_DIR, Config, Sources
from gebidaf.data.corpus import LabelledCorpus, TrainingCorpus
from gebidaf.data.tokens import has_words
from gebidaf.errors import InputError
from gebidaf.formats import downloads
from gebidaf.formats.datasets import read_dataset
from gebidaf.formats.examples import Dataset, Example
from gebidaf.inference.saved import SavedModel
from gebidaf.vectors import glove
from gebidaf.vectors.vocabulary import Vocabulary, normal_form
from gebidaf.vectors.word_pieces import read_word_pieces
from gebidaf.vectors.word_table import WordTable

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 5000
_TRAIN_SAMPLE = 400


@dataclass
class Materials:
    train: TrainingCorpus
    dev: LabelledCorpus
    train_sample: LabelledCorpus
    """For train/F1 and train/EM."""
    dev_allows_no_answer: bool
    fingerprints: dict[str, str]

    @property
    def has_unanswerable(self) -> bool:
        return not self.train.answered.all()

    def usual_answer_length(self) -> int:
        """The last token less the first, which 95% of the training answers stay within."""
        start, end = self.train.labels[self.train.answered].T
        return math.ceil(np.quantile(end - start, 0.95))


def gather(config: Config) -> Materials:
    dataset = _read(_train_path(config.sources))
    train, dev_path = dataset.trainable, _dev_path(config.sources)
    if not any(example.span for example in train):
        reason = dataset.skips[0][1] if dataset.skips else "all are unanswerable"
        raise InputError(f"{dataset.path} has no answer to train on ({reason})")
    if dev_path:
        dataset = _read(dev_path)
        dev = _labelled(dataset)
    else:
        train, dev = _hold_out(train, dataset.path)
    dev = _evenly(dev, config.monitoring.dev_limit or len(dev))
    logger.info("%d training and %d dev questions", len(train), len(dev))
    return Materials(
        TrainingCorpus(train),
        LabelledCorpus(dev),
        LabelledCorpus(_evenly(train, min(_TRAIN_SAMPLE, len(dev)))),
        dataset.allows_no_answer,
        {"training data": _fingerprint(train), "dev data": _fingerprint(dev)},
    )


def dev_examples(sources: Sources) -> list[Example]:
    if path := _dev_path(sources):
        return _labelled(read_dataset(path))
    dataset = read_dataset(_train_path(sources))
    return _hold_out(dataset.trainable, dataset.path)[1]


def _train_path(sources: Sources) -> str | Path:
    if sources.train_path == SAMPLE:
        return SAMPLE_DIR / "train.json"
    return sources.train_path or _in_data_dir(sources, "train")


def _dev_path(sources: Sources) -> str | Path:
    """Empty if passages are to be held out."""
    return sources.dev_path or ("" if sources.train_path else _in_data_dir(sources, "dev"))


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


def _read(path: str | Path) -> Dataset:
    dataset = read_dataset(path)
    logger.info("read %s", path)
    if dataset.repairs or dataset.skips:
        logger.warning(
            "%s: %d labels repaired and %d questions skipped; --mode=check_data lists them",
            path,
            len(dataset.repairs),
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


def _evenly(examples: Sequence[Example], count: int) -> list[Example]:
    count = min(count, len(examples))
    return [examples[index * len(examples) // count] for index in range(count)]


def _fingerprint(examples: Sequence[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        text = f"{example.question}\0{example.context}\0{example.span}\0"
        digest.update(text.encode("utf-8", "surrogatepass"))
    return f"{len(examples)} questions, sha256 {digest.hexdigest()[:12]}"


def _vocabulary(config: Config, materials: Materials, parent: SavedModel | None) -> Vocabulary:
    if parent is None:
        return Vocabulary.fit(_word_table(config, materials), materials.train)
    known = parent.vocabulary
    if not config.sources.glove_path:
        return known
    new = _word_table(config, materials)
    if known.table.of_pieces or new.width != known.table.width:
        raise InputError(f"{parent.folder} was not trained on vectors like those in glove_path")
    return Vocabulary(glove.extend(known.table, new), known.common, known.rarity)


def _word_table(config: Config, materials: Materials) -> WordTable:
    sources, width = config.sources, config.architecture.embedding_size
    if sources.word_pieces == BUNDLED:
        return Vocabulary.load(BUNDLED_DIR).table
    if sources.word_pieces:
        return read_word_pieces(sources.word_pieces, width)
    path = sources.glove_path or downloads.glove_file(
        Path(sources.data_dir), sources.glove_corpus, width
    )
    words = map(normal_form, materials.train.lexicon | materials.dev.lexicon)
    return glove.read_glove(Path(path), words, width)


def first_model(config: Config, materials: Materials, parent: SavedModel | None) -> SavedModel:
    vocabulary = _vocabulary(config, materials, parent)
    architecture = dataclasses.replace(config.architecture, embedding_size=vocabulary.table.width)
    unanswerable = materials.has_unanswerable or bool(parent and parent.trained_on_unanswerable)
    null_token = unanswerable or config.recipe.negatives > 0 or bool(parent and parent.null_token)
    model = SavedModel(architecture, config.reading, vocabulary, null_token, unanswerable)
    return dataclasses.replace(model, weights=parent.weights, fit=parent.fit) if parent else model
