"""A run's folder: its lock, its rolling checkpoints and its best model."""

import dataclasses
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from gebidaf.errors import InputError
from gebidaf.files import replacing
from gebidaf.inference.calibration import Calibration
from gebidaf.inference.saved import (
    BEST_FOLDER,
    CAREFUL_FOLDER,
    FAST_FOLDER,
    SETTINGS_FILE,
    TrainedModel,
    TwoStageModel,
)
from gebidaf.tensor_files import read_tensors, write_tensors
from gebidaf.vectors import vocabulary

_LOCK = ".lock"
_MARK = ".gebidaf_run"
"""Tells a run that stopped before its first checkpoint from a folder of other files."""
_OWN_NAMES = (_LOCK, "log.txt", "flags.json", "metrics.jsonl", vocabulary.FILE_NAME, "fast_stage")


@dataclass
class Progress:
    step: int = 0
    total_steps: int = 0
    """0 if the run has no set end."""
    examples: int = 0
    seconds: float = 0.0
    evaluated_step: int = -1
    best_f1: float = -1.0
    unlogged_loss: float = 0.0
    unlogged_steps: int = 0
    changes: list[dict[str, Any]] = field(default_factory=list)
    """Each setting that was changed on resuming, with the step and both values."""

    @property
    def is_finished(self) -> bool:
        return 0 < self.total_steps <= self.step

    @property
    def is_done(self) -> bool:
        """Whether the last evaluation is made too, so that nothing is left to do."""
        return self.is_finished and self.evaluated_step == self.step


class Traits(NamedTuple):
    """What the saved model has beside its settings, vocabulary and weights."""

    null_token: bool
    trained_on_unanswerable: bool
    fit: Calibration


@dataclass
class Checkpoint:
    tensors: dict[str, np.ndarray]
    progress: Progress
    settings: dict[str, Any]
    identity: dict[str, Any]
    """What may not change when the run is resumed."""
    traits: Traits


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / BEST_FOLDER
        self.fast_stage = path / "fast_stage"
        """In a run of two stages, the first one's own run, or a copy of it."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        is_new = not self.path.exists()
        self._check_holds_nothing_else()
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            (self.path / _MARK).touch()
        except Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
        try:
            for folder in (self.path, self.best):
                for scratch in folder.glob(".*.partial"):  # from a save that was killed
                    scratch.unlink()
            yield
        finally:
            # A run that never began leaves no folder. Windows deletes no lock that is held.
            written = {path.name for path in self.path.glob("*")} - {_LOCK, _MARK, "log.txt"}
            lock.release()
            if is_new and not written:
                with suppress(OSError):
                    for name in ("log.txt", _MARK, _LOCK):
                        (self.path / name).unlink(missing_ok=True)
                    self.path.rmdir()

    def _check_holds_nothing_else(self) -> None:
        """Refuses a folder in which a new run would write over a model or someone's own files."""
        if self._checkpoints():
            return
        if (self.best / SETTINGS_FILE).exists() or (self.path / SETTINGS_FILE).exists():
            raise InputError(
                f"{self.path} holds a model but no checkpoint to resume; "
                f"train in another folder, with --init_from={self.path}"
            )
        if (self.path / _MARK).exists():
            return
        for path in (*(self.path / name for name in _OWN_NAMES), *self.best.glob("*")):
            if path.is_dir() or (path.exists() and path.stat().st_size):
                raise InputError(
                    f"{self.path} is no run, and training would write over its "
                    f"{path.relative_to(self.path)}; train in a new folder"
                )

    def _checkpoints(self) -> list[Path]:
        return sorted(self.path.glob("checkpoint-[0-9]*.safetensors"))

    def latest(self) -> Checkpoint | None:
        if paths := self._checkpoints():
            tensors, header = read_tensors(paths[-1])
            traits = Traits(**header["traits"] | {"fit": Calibration(**header["traits"]["fit"])})
            progress = Progress(**header["progress"])
            return Checkpoint(tensors, progress, header["settings"], header["identity"], traits)
        return None

    def save(self, checkpoint: Checkpoint) -> None:
        header = {
            "progress": dataclasses.asdict(checkpoint.progress),
            "settings": checkpoint.settings,
            "identity": checkpoint.identity,
            "traits": checkpoint.traits._asdict()
            | {"fit": dataclasses.asdict(checkpoint.traits.fit)},
        }
        path = self.path / f"checkpoint-{checkpoint.progress.step:09d}.safetensors"
        write_tensors(path, checkpoint.tensors, header)

    def prune(self, keep: int) -> None:
        for old in self._checkpoints()[:-keep] if keep else ():
            old.unlink()

    def drop_latest(self) -> None:
        for latest in self._checkpoints()[1:][-1:]:  # never the only one
            latest.unlink()

    def save_best(self, model: TrainedModel, subfolder: str = "") -> None:
        """The word table is linked in, so that it is written once and the folder can be moved."""
        folder = self.best / subfolder
        if not (folder / vocabulary.FILE_NAME).exists():
            with replacing(folder / vocabulary.FILE_NAME) as scratch:
                try:
                    scratch.hardlink_to(self.path / vocabulary.FILE_NAME)
                except OSError:  # Google Drive, FAT and others have no hard links
                    shutil.copyfile(self.path / vocabulary.FILE_NAME, scratch)
        model.save_weights(folder)

    def save_best_pair(self, pair: TwoStageModel, careful: TrainedModel) -> None:
        if not (self.best / SETTINGS_FILE).exists():
            pair.fast.save(self.best / FAST_FOLDER)
        self.save_best(careful, CAREFUL_FOLDER)
        pair.save_calibration(self.best)

    def check_identity(self, saved: Mapping[str, Any], current: Mapping[str, Any]) -> None:
        for name, value in saved.items():
            if current.get(name, value) != value:
                raise InputError(
                    f"the run in {self.path} has {name} = {value!r}, not {current[name]!r}; "
                    "choose another experiment_name"
                )
