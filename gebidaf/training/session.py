"""Starting or resuming a run: settings, data and checks first, and the backend last."""

import dataclasses
import json
import logging
import os
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from gebidaf.config import (
    FINE_TUNING,
    Config,
    Runtime,
    check_architecture,
    configure,
    names_of,
)
from gebidaf.errors import InputError
from gebidaf.files import write_json
from gebidaf.inference.saved import SavedModel
from gebidaf.training.logs import logging_to
from gebidaf.training.materials import Materials, first_model, gather
from gebidaf.training.run_folder import Checkpoint, RunFolder
from gebidaf.training.schedule import check_recipe
from gebidaf.vectors.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_ASKED_WIDTH = "embedding_size as given"
"""A vector file overrides that flag, and the same command still has to resume."""


def train(folder: str | Path, **settings: Any) -> Path:
    """Trains in `folder`, or resumes the run that is there. Returns the best model's folder.

    `settings` are the command line's flags, such as `model_name` and `train_path`.
    """
    started = time.monotonic()
    settings = {name: os.fspath(v) if isinstance(v, Path) else v for name, v in settings.items()}
    run, is_chief = RunFolder(Path(folder)), _is_chief()
    with run.locked() if is_chief else nullcontext():
        checkpoint = run.latest()
        config, parent = _settle(run, settings, checkpoint)
        with logging_to(run.path / "log.txt") if is_chief else nullcontext():
            materials = gather(config)
            if checkpoint:
                run.check_identity(checkpoint.identity, materials.fingerprints)
                identity, vocabulary = checkpoint.identity, Vocabulary.load(run.path)
                model = SavedModel(
                    config.architecture, config.reading, vocabulary, *checkpoint.traits
                )
            else:
                config = _fit_answer_length(config, settings, materials)
                model = first_model(config, materials, parent)
                config = dataclasses.replace(config, architecture=model.architecture)
                identity = _identity(config) | materials.fingerprints
                identity[_ASKED_WIDTH] = settings.get("embedding_size")
            _train(
                run if is_chief else None, config, identity, materials, model, checkpoint, started
            )
    return run.best


def _train(
    run: RunFolder | None,
    config: Config,
    identity: dict[str, Any],
    materials: Materials,
    model: SavedModel,
    checkpoint: Checkpoint | None,
    started: float,
) -> None:
    """Only the chief has a `run` to write to."""
    from gebidaf.training.devices import open_devices
    from gebidaf.training.loop import Trainer
    from gebidaf.training.monitor import Monitor

    trainer = Trainer(config, materials, model, open_devices(config.runtime))
    trainer.start(checkpoint, started)
    logger.info(
        "%s with %s weights on %s; step %d of %s",
        model.architecture.model_name,
        f"{trainer.network.count_params():,}",
        ", ".join(trainer.devices.names),
        trainer.progress.step,
        trainer.progress.total_steps or "no set number",
    )
    monitor = None
    if run:
        if not checkpoint:
            model.vocabulary.save(run.path)
        monitor = Monitor(run, config, identity, materials, model, trainer.step, trainer.progress)
        monitor.save(trainer.state)
        write_json(run.path / "flags.json", config.flat(), indent=2)
    trainer.run(monitor)


def _is_chief() -> bool:
    try:
        cluster = json.loads(os.environ.get("TF_CONFIG") or "{}")
        task = cluster.get("task", {})
        chief_type = "chief" if "chief" in cluster.get("cluster", {}) else "worker"
        return task.get("type", chief_type) == chief_type and int(task.get("index", 0)) == 0
    except (ValueError, AttributeError) as error:
        raise InputError(f"TF_CONFIG is not valid: {error}") from None


def _settle(
    run: RunFolder, given: dict[str, Any], checkpoint: Checkpoint | None
) -> tuple[Config, SavedModel | None]:
    """The settings in force, and the model to fine-tune, if the run is a new one that does."""
    parent, inherited = None, {}
    if checkpoint:
        saved = checkpoint.settings
        inherited = {name: saved[name] for name in saved.keys() - names_of(Runtime)}
        if given.get("embedding_size") == checkpoint.identity.get(_ASKED_WIDTH):
            given = {name: value for name, value in given.items() if name != "embedding_size"}
    elif given.get("init_from"):
        parent = SavedModel.load(given["init_from"])
        check_architecture(parent.architecture, given, given["init_from"])
        inherited = dataclasses.asdict(parent.architecture) | dataclasses.asdict(parent.reading)
        inherited |= FINE_TUNING
        if parent.null_token:  # or it would forget how to abstain
            inherited["negatives"] = 1.0
    config = configure(given, inherited)
    if checkpoint:
        run.check_identity(checkpoint.identity, _identity(config))
    check_recipe(config.recipe)
    return config, parent


def _identity(config: Config) -> dict[str, Any]:
    sources = config.sources
    return dataclasses.asdict(config.architecture) | {
        "optimizer": config.recipe.optimizer,
        "weight averaging": bool(config.recipe.average_decay),
        "negative windows": bool(config.recipe.negatives),
        "word vectors": Path(sources.word_pieces or sources.glove_path).name
        or sources.glove_corpus,
        "init_from": Path(sources.init_from).name,
    }


def _fit_answer_length(config: Config, given: dict[str, Any], materials: Materials) -> Config:
    length = min(materials.usual_answer_length(), config.reading.context_len // 2, 1024)
    if "max_ans_len" in given or length <= config.reading.max_ans_len:
        return config
    logger.info("the training answers are long: max_ans_len is %d", length)
    return dataclasses.replace(
        config, reading=dataclasses.replace(config.reading, max_ans_len=length)
    )
