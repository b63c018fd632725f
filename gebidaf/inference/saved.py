"""A saved model: settings as JSON, and weights and vocabulary as safetensors."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gebidaf.config import (
    BUNDLED,
    BUNDLED_DIR,
    Architecture,
    Reading,
    check_architecture,
    check_names,
    pick,
)
from gebidaf.errors import InputError
from gebidaf.files import read_json, write_json
from gebidaf.tensor_files import FORMAT_VERSION, check_format, read_tensors, write_tensors
from gebidaf.vectors.vocabulary import Vocabulary

SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
BEST_FOLDER = "best_checkpoint"


@dataclass(frozen=True)
class Fit:
    """What was measured or fitted on held-out data. It is saved in one file with the weights."""

    temperature: float = 1.0
    ceiling: float = 1.0
    """What all spans' scores add up to at most."""
    threshold: float = 0.0
    """The model abstains unless its best span's logits beat the null's by more than this."""
    dev_f1: float = 0.0
    step: int = 0


@dataclass
class SavedModel:
    architecture: Architecture
    reading: Reading
    vocabulary: Vocabulary
    null_token: bool
    trained_on_unanswerable: bool
    fit: Fit = field(default_factory=Fit)
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    folder: Path | None = None

    def with_settings(self, settings: Mapping[str, Any]) -> "SavedModel":
        """With other window, decoding and batching settings. The architecture cannot change."""
        check_names(settings)
        check_architecture(self.architecture, settings, self.folder or "the model")
        reading = pick(Reading, {**dataclasses.asdict(self.reading), **settings})
        return dataclasses.replace(self, reading=reading)

    def save_weights(self, folder: Path) -> None:
        """Writes all but the vocabulary. The weights go last, and replace the old ones at once."""
        settings = {
            "format_version": FORMAT_VERSION,
            "architecture": dataclasses.asdict(self.architecture),
            "reading": dataclasses.asdict(self.reading),
            "null_token": self.null_token,
            "trained_on_unanswerable": self.trained_on_unanswerable,
        }
        write_json(folder / SETTINGS_FILE, settings, indent=2)
        self.save_fit(folder)

    def save_fit(self, folder: Path) -> None:
        write_tensors(folder / WEIGHTS_FILE, self.weights, {"fit": dataclasses.asdict(self.fit)})

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)
        self.save_weights(folder)

    @classmethod
    def load(cls, source: str | Path) -> "SavedModel":
        folder = model_folder(source)
        settings: Any = read_json(folder / SETTINGS_FILE)
        check_format(settings, folder / SETTINGS_FILE)
        weights, header = read_tensors(folder / WEIGHTS_FILE)
        try:
            return cls(
                Architecture(**settings["architecture"]),
                Reading(**settings["reading"]),
                Vocabulary.load(folder),
                settings["null_token"],
                settings["trained_on_unanswerable"],
                Fit(**header["fit"]),
                weights,
                folder,
            )
        except (KeyError, TypeError) as error:
            raise InputError(f"the model in {folder} is damaged: {error!r}") from None


def model_folder(source: str | Path) -> Path:
    """`source` is a saved model's folder, a run's folder, or the word `bundled`."""
    if source == BUNDLED:
        return BUNDLED_DIR
    for folder in (Path(source), Path(source) / BEST_FOLDER):
        if (folder / SETTINGS_FILE).is_file():
            return folder
    if not Path(source).is_dir():
        raise InputError(f"there is no folder {source}")
    raise InputError(f"{source} holds no saved model; a run saves one at its first evaluation")
