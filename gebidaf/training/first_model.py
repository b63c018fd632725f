"""The model that a new run starts from: its vocabulary, and its parent's weights if it has one."""

import dataclasses
from pathlib import Path

from gebidaf.config import BUNDLED, Config
from gebidaf.errors import InputError
from gebidaf.formats import downloads
from gebidaf.inference.loading import model_folder
from gebidaf.inference.saved import TrainedModel
from gebidaf.training.training_data import TrainingData
from gebidaf.vectors import glove
from gebidaf.vectors.vocabulary import Vocabulary, normal_form
from gebidaf.vectors.word_pieces import read_word_pieces
from gebidaf.vectors.word_table import WordTable


def first_model(config: Config, data: TrainingData, parent: TrainedModel | None) -> TrainedModel:
    vocabulary = _vocabulary(config, data, parent)
    architecture = dataclasses.replace(config.architecture, embedding_size=vocabulary.table.width)
    unanswerable = data.has_unanswerable or bool(parent and parent.trained_on_unanswerable)
    null_token = unanswerable or config.recipe.negatives > 0 or bool(parent and parent.null_token)
    model = TrainedModel(architecture, config.reading, vocabulary, null_token, unanswerable)
    if parent:
        model.weights, model.calibration = parent.weights, parent.calibration
    return model


def _vocabulary(config: Config, data: TrainingData, parent: TrainedModel | None) -> Vocabulary:
    if parent is None:
        return Vocabulary.fit(_word_table(config, data), data.train)
    known = parent.vocabulary
    if config.sources.glove_path:
        new = _word_table(config, data)
        if known.table.of_pieces or new.width != known.table.width:
            raise InputError(f"{config.sources.init_from} was not trained on vectors like those")
        return Vocabulary(glove.extend(known.table, new), known.common, known.rarity)
    if "pieces" in parent.architecture.inputs():  # Only the choice of negatives uses its rarities.
        return Vocabulary.fit(known.table, data.train)
    return known


def _word_table(config: Config, data: TrainingData) -> WordTable:
    sources, width = config.sources, config.architecture.embedding_size
    if sources.word_pieces == BUNDLED:
        return Vocabulary.load(model_folder(f"{BUNDLED}:fast")).table
    if sources.word_pieces:
        return read_word_pieces(sources.word_pieces, width)
    path = sources.glove_path or downloads.glove_file(
        Path(sources.data_dir), sources.glove_corpus, width
    )
    corpora = (data.train, *(dev.corpus for dev in data.dev))
    words = (normal_form(word) for corpus in corpora for word in corpus.lexicon)
    return glove.read_glove(Path(path), words, width)
