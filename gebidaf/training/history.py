"""Keeps a run's record true when it is resumed with other settings."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gebidaf.config import LENGTHS, Config, Reading, Recipe, Staging, names_of
from gebidaf.errors import InputError
from gebidaf.inference.loading import load_model, model_folder
from gebidaf.inference.saved import Model, TwoStageModel
from gebidaf.tensor_files import checksum
from gebidaf.training.run_folder import Checkpoint, Progress, RunFolder

logger = logging.getLogger(__name__)

PARENT = "first weights"
_SETTLED_AT_START = ("seed", "careful", "tune_fast_stage")
_READ_AT_START = ("init_from", "glove_path", "glove_corpus", "word_pieces")
_SHAPE_THE_MODEL = names_of(Recipe, Reading, Staging) | {"teacher", "tune_threshold"}


def weights_checksum(model: Model) -> int:
    """Of two stages, the careful one is what a run trains."""
    if isinstance(model, TwoStageModel):
        return weights_checksum(model.careful)
    return checksum(model.weights)


def as_started(run: RunFolder, config: Config, checkpoint: Checkpoint) -> Config:
    """Refuses another seed or parent. Files that only a new run reads keep their first paths."""
    saved, now = checkpoint.settings, config.flat()
    settled = [name for name in _SETTLED_AT_START if name in saved]
    if saved["init_from"] != now["init_from"] and not _is_same_parent(config, checkpoint):
        settled.append("init_from")
    run.check_identity({name: saved[name] for name in settled}, now)
    first_paths = {name: saved[name] for name in _READ_AT_START}
    return dataclasses.replace(config, sources=dataclasses.replace(config.sources, **first_paths))


def _is_same_parent(config: Config, checkpoint: Checkpoint) -> bool:
    """A parent may be named by another path, or have been moved."""
    first, named = checkpoint.settings["init_from"], config.sources.init_from
    if not first or not named:
        return False
    if Path(first).is_dir() and Path(named).is_dir():
        return model_folder(first).samefile(model_folder(named))
    parent = load_model(named, config.sources.careful, to_train=True)
    return weights_checksum(parent) == checkpoint.identity.get(PARENT)


def record_changes(
    run: RunFolder, saved: Mapping[str, Any], config: Config, progress: Progress
) -> None:
    """Notes each changed setting with its step, or refuses one that no step is left to use."""
    changed = {name: now for name, now in config.flat().items() if saved.get(name, now) != now}
    if progress.is_finished:
        ends_here = progress.step == progress.total_steps
        unused = changed.keys() & _SHAPE_THE_MODEL - set(LENGTHS if ends_here else ())
        if unused:
            name = min(unused)
            raise InputError(
                f"the run in {run.path} has done its {progress.step} steps with {name} = "
                f"{saved[name]!r}, so {changed[name]!r} would never be used; choose another "
                "experiment_name, or make the run longer"
            )
        if progress.is_done:
            return
    for name, now in changed.items():
        logger.info("after step %d, %s is %r and not %r", progress.step, name, now, saved[name])
        progress.changes.append(
            {"step": progress.step, "setting": name, "from": saved[name], "to": now}
        )
