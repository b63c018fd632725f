"""Starting or resuming a run: settings, data and checks first, and the backend last."""

import dataclasses
import json
import logging
import os
import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gebidaf.config import Config, Runtime, names_of
from gebidaf.errors import InputError
from gebidaf.files import write_json
from gebidaf.inference.loading import load_model, predictor_for
from gebidaf.inference.predictor import Predictor
from gebidaf.inference.saved import Model, TrainedModel, TwoStageModel
from gebidaf.models.registry import check_architecture, configure, spec_of
from gebidaf.training import history
from gebidaf.training.first_model import first_model
from gebidaf.training.logs import logging_to
from gebidaf.training.run_folder import Checkpoint, RunFolder
from gebidaf.training.schedule import check_recipe
from gebidaf.training.training_data import TrainingData, gather
from gebidaf.vectors.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gebidaf.training.devices import OneDevice

logger = logging.getLogger(__name__)

_ASKED_WIDTH = "embedding_size as given"
"""A vector file overrides that flag, and the same command still has to resume."""


def train(folder: str | Path, **settings: Any) -> Path:
    """Trains in `folder`, or resumes the run that is there. Returns the best model's folder.

    `settings` are the command line's flags, such as `model_name` and `train_path`.
    """
    started = time.monotonic()
    settings = {name: _as_flag_value(value) for name, value in settings.items()}
    run, is_chief = RunFolder(Path(folder)), _is_chief()
    with run.locked() if is_chief else nullcontext():
        checkpoint = run.latest()
        config, parent, fast_parent = settle(run, settings, checkpoint)
        if fast_parent:
            _prepare_fast_stage(run, fast_parent, settings, config)
        with logging_to(run.path / "log.txt") if is_chief else nullcontext():
            # A teacher or a first stage reads the data, and devices are opened before any reading.
            reads_first = config.sources.teacher or run.fast_stage.exists()
            devices = _open_devices(config) if reads_first else None
            fast = None
            if run.fast_stage.exists():
                fast = predictor_for(load_model(run.fast_stage), config.runtime)
            data = gather(config, fast)
            if checkpoint:
                run.check_identity(checkpoint.identity, data.fingerprints)
                identity, vocabulary = checkpoint.identity, Vocabulary.load(run.path)
                model = TrainedModel(
                    config.architecture, config.reading, vocabulary, *checkpoint.traits
                )
            else:
                config = _fit_answer_length(config, settings, data)
                model = first_model(config, data, parent)
                config = dataclasses.replace(config, architecture=model.architecture)
                identity = _identity(config) | data.fingerprints
                identity[_ASKED_WIDTH] = settings.get("embedding_size")
                identity[history.PARENT] = history.weights_checksum(parent) if parent else None
            _train(
                run if is_chief else None,
                config,
                identity,
                data,
                model,
                checkpoint,
                started,
                devices or _open_devices(config),
                fast,
            )
    return run.best


def _as_flag_value(value: Any) -> Any:
    """A path is text, and a list of them is joined by commas."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return os.fspath(value) if isinstance(value, Path) else value


def _open_devices(config: Config) -> "OneDevice":
    from gebidaf.training.devices import open_devices

    return open_devices(config.runtime)


def _prepare_fast_stage(run: RunFolder, fast: Model, given: dict[str, Any], config: Config) -> None:
    """The fast stage is fine-tuned first, since the careful one learns from what it picks."""
    if os.environ.get("TF_CONFIG"):
        raise InputError("two stages train on one machine; with several, train each on its own")
    if not config.recipe.tune_fast_stage:
        return fast.save(run.fast_stage)
    logger.info("fine-tuning the fast stage, in %s", run.fast_stage)
    source = fast.folder or config.sources.init_from
    train(run.fast_stage, **given | {"init_from": source, "careful": ""})
    logger.info("fine-tuning the careful stage")


def _train(
    run: RunFolder | None,
    config: Config,
    identity: dict[str, Any],
    data: TrainingData,
    model: TrainedModel,
    checkpoint: Checkpoint | None,
    started: float,
    devices: "OneDevice",
    fast: Predictor | None,
) -> None:
    """Only the chief has a `run` to write to."""
    from gebidaf.training.loop import Trainer
    from gebidaf.training.monitor import Monitor

    trainer = Trainer(config, data, model, devices)
    trainer.start(checkpoint, started)
    progress = trainer.progress
    if run and checkpoint:
        history.record_changes(run, checkpoint.settings, config, progress)
        if progress.is_done:
            logger.info("done already: best dev F1 %.2f, in %s", progress.best_f1, run.best)
            return
    logger.info(
        "%s with %s weights on %s; step %d of %s",
        model.architecture.model_name,
        f"{trainer.network.count_params():,}",
        ", ".join(trainer.devices.names),
        progress.step,
        progress.total_steps or "no set number",
    )
    trainer.network.summary(line_length=100, print_fn=_log_lines)
    monitor = None
    if run:
        if not checkpoint:
            model.vocabulary.save(run.path)
        monitor = Monitor(run, config, identity, data, model, trainer.step, progress, fast)
        monitor.save(trainer.state)
        changes = {"changes": progress.changes} if progress.changes else {}
        write_json(run.path / "flags.json", config.flat() | changes, indent=2)
    trainer.run(monitor)


def _log_lines(text: str, line_break: bool = True) -> None:
    for line in filter(str.strip, text.splitlines()):
        logger.info("%s", line, extra={"keeps_blanks": True})


def _is_chief() -> bool:
    try:
        cluster = json.loads(os.environ.get("TF_CONFIG") or "{}")
        task = cluster.get("task", {})
        chief_type = "chief" if "chief" in cluster.get("cluster", {}) else "worker"
        return task.get("type", chief_type) == chief_type and int(task.get("index", 0)) == 0
    except (ValueError, AttributeError) as error:
        raise InputError(f"TF_CONFIG is not valid: {error}") from None


def settle(
    run: RunFolder, given: dict[str, Any], checkpoint: Checkpoint | None
) -> tuple[Config, TrainedModel | None, Model | None]:
    """The settings in force; and for a new run, the model to fine-tune and its fast stage."""
    parent, fast, inherited = None, None, {}
    if checkpoint:
        saved = checkpoint.settings
        inherited = {name: saved[name] for name in saved.keys() - names_of(Runtime)}
        if given.get("embedding_size") == checkpoint.identity.get(_ASKED_WIDTH):
            given = {name: value for name, value in given.items() if name != "embedding_size"}
    elif given.get("init_from"):
        model = load_model(given["init_from"], given.get("careful", ""), to_train=True)
        if isinstance(model, TwoStageModel):
            inherited, fast = dataclasses.asdict(model.staging), model.fast
            model = dataclasses.replace(model.careful, calibration=model.calibration)
        if isinstance(model, TwoStageModel):
            raise InputError("a reader of more than two stages cannot be fine-tuned as one")
        parent = model
        check_architecture(parent.architecture, given, given["init_from"])
        inherited |= dataclasses.asdict(parent.architecture) | dataclasses.asdict(parent.reading)
        inherited |= spec_of(parent.name).fine_tuning
        if not parent.null_token:  # Negatives keep a model from forgetting how to abstain.
            inherited["negatives"] = 0.0
    elif given.get("careful"):
        raise InputError("careful needs init_from, which names the fast stage")
    config = configure(given, inherited)
    if checkpoint:
        run.check_identity(checkpoint.identity, _identity(config))
        config = history.as_started(run, config, checkpoint)
    check_recipe(config.recipe)
    return config, parent, fast


def _identity(config: Config) -> dict[str, Any]:
    sources = config.sources
    return dataclasses.asdict(config.architecture) | {
        "optimizer": config.recipe.optimizer,
        "weight averaging": bool(config.recipe.average_decay),
        "negative windows": bool(config.recipe.negatives),
        "word vectors": Path(sources.word_pieces or sources.glove_path).name
        or sources.glove_corpus,
    }


def _fit_answer_length(config: Config, given: dict[str, Any], data: TrainingData) -> Config:
    length = min(data.usual_answer_length(), config.reading.context_len // 2, 1024)
    if "max_ans_len" in given or length <= config.reading.max_ans_len:
        return config
    logger.info("the training answers are long: max_ans_len is %d", length)
    return dataclasses.replace(
        config, reading=dataclasses.replace(config.reading, max_ans_len=length)
    )
