"""Starting or resuming a run: settings, data and checks first, and the backend last."""

import dataclasses
import json
import logging
import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gebidaf.config import (
    FINE_TUNING,
    LENGTHS,
    Config,
    Runtime,
    check_architecture,
    configure,
    names_of,
)
from gebidaf.data.vocabulary import Vocabulary
from gebidaf.errors import InputError
from gebidaf.files import write_json
from gebidaf.inference.saved import Fit, SavedModel
from gebidaf.training.logs import logging_to
from gebidaf.training.materials import Materials, first_model, gather, make_vocabulary
from gebidaf.training.run_folder import Checkpoint, RunFolder
from gebidaf.training.schedule import check_recipe

logger = logging.getLogger(__name__)


def train(folder: str | Path, **settings: Any) -> Path:
    """Trains in `folder`, or resumes the run that is there. Returns the best model's folder.

    `settings` are the command line's flags, such as `model_name` and `train_path`.
    """
    started = time.monotonic()
    settings = {name: os.fspath(v) if isinstance(v, Path) else v for name, v in settings.items()}
    run, is_chief = RunFolder(Path(folder)), _is_chief()
    with ExitStack() as stack:
        if is_chief:
            stack.enter_context(run.locked())
        checkpoint = run.latest()
        config, parent = _settle(run, settings, checkpoint)
        if is_chief:
            stack.enter_context(logging_to(run.path / "log.txt"))
        materials = gather(config)
        identity = _identity(config) | materials.fingerprints
        if checkpoint:
            run.check_identity(checkpoint.identity, identity)
            traits = checkpoint.traits | {"fit": Fit(**checkpoint.traits["fit"])}
            model = SavedModel(config.architecture, config.reading, Vocabulary.load(run.path), **traits)
        else:
            config = _fit_answer_length(config, settings, materials)
            model = first_model(config, materials, make_vocabulary(config, materials, parent), parent)
            config = dataclasses.replace(config, architecture=model.architecture)
            identity |= dataclasses.asdict(model.architecture)

        from gebidaf.training.devices import open_devices
        from gebidaf.training.loop import Trainer
        from gebidaf.training.monitor import Monitor

        devices = open_devices(config.runtime)
        trainer = Trainer(config, materials, model, devices)
        if checkpoint:
            trainer.state, trainer.progress = trainer.step.unpack(checkpoint.tensors), checkpoint.progress
        progress = trainer.progress
        flags = config.flat()
        # Workers rehearse together, so all of them plan unless they are alone.
        same_length = checkpoint and all(checkpoint.settings[name] == flags[name] for name in LENGTHS)
        if not devices.from_chief([_as_array(same_length)])[0]:
            deadline = started + 60 * config.recipe.minutes - progress.seconds
            tokens = int(materials.dev.passages.lengths[materials.dev.passage].sum())
            trainer.plan(lambda: deadline - time.monotonic(), tokens)
        trainer.follow_chief()
        logger.info(
            "%s with %s weights on %s; step %d of %s",
            model.architecture.model_name,
            f"{trainer.network.count_params():,}",
            ", ".join(devices.names),
            progress.step,
            progress.total_steps or "no set number",
        )
        monitor = None
        if is_chief:
            if not checkpoint:
                model.vocabulary.save(run.path)
            monitor = Monitor(run, config, identity, materials, model, trainer.step, progress)
            write_json(run.path / "flags.json", flags, indent=2)
            monitor.save(trainer.state)
        trainer.run(monitor)
    return run.best


def _as_array(value: object) -> Any:
    import numpy as np

    return np.array(bool(value), np.int64)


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
        if saved["glove_path"] or saved["word_pieces"]:  # the file set the width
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
        "word vectors": Path(sources.word_pieces or sources.glove_path).name or sources.glove_corpus,
        "init_from": Path(sources.init_from).name,
    }


def _fit_answer_length(config: Config, given: dict[str, Any], materials: Materials) -> Config:
    length = min(materials.usual_answer_length(), config.reading.context_len // 2, 1024)
    if "max_ans_len" in given or length <= config.reading.max_ans_len:
        return config
    logger.info("the training answers are long: max_ans_len is %d", length)
    return dataclasses.replace(config, reading=dataclasses.replace(config.reading, max_ans_len=length))
