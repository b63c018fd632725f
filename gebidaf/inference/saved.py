"""Saved models: settings as JSON, and weights and vocabulary as safetensors."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gebidaf.config import Architecture, Reading, Staging, pick
from gebidaf.errors import InputError
from gebidaf.files import read_json, write_json
from gebidaf.inference.calibration import Calibration
from gebidaf.models.registry import architecture_of, check_architecture, check_names
from gebidaf.tensor_files import FORMAT_VERSION, check_format, read_tensors, write_tensors
from gebidaf.vectors.vocabulary import Vocabulary

SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
BEST_FOLDER = "best_checkpoint"
FAST_FOLDER, CAREFUL_FOLDER = "fast", "careful"


@dataclass
class TrainedModel:
    architecture: Architecture
    reading: Reading
    vocabulary: Vocabulary
    null_token: bool
    trained_on_unanswerable: bool
    calibration: Calibration = field(default_factory=Calibration)
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    folder: Path | None = None

    @property
    def name(self) -> str:
        return self.architecture.model_name

    def with_settings(self, settings: Mapping[str, Any]) -> "TrainedModel":
        """With other window, decoding and batching settings. The architecture cannot change."""
        check_architecture(self.architecture, settings, self.folder or "the model")
        check_names(self.name, settings)
        reading = pick(Reading, {**dataclasses.asdict(self.reading), **settings})
        return dataclasses.replace(self, reading=reading)

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)
        self.save_weights(folder)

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
        self.save_calibration(folder)

    def save_calibration(self, folder: Path) -> None:
        """It is in one file with the weights that it was fitted to."""
        header = {"fit": dataclasses.asdict(self.calibration)}
        write_tensors(folder / WEIGHTS_FILE, self.weights, header)


@dataclass
class TwoStageModel:
    """Each stage is a saved model of its own, in a subfolder."""

    fast: "Model"
    careful: "Model"
    staging: Staging
    calibration: Calibration
    folder: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.fast.name} then {self.careful.name}"

    def with_settings(self, settings: Mapping[str, Any]) -> "TwoStageModel":
        staging = pick(Staging, {**dataclasses.asdict(self.staging), **settings})
        fast, careful = (stage.with_settings(settings) for stage in (self.fast, self.careful))
        return dataclasses.replace(self, fast=fast, careful=careful, staging=staging)

    def save(self, folder: Path) -> None:
        self.fast.save(folder / FAST_FOLDER)
        self.careful.save(folder / CAREFUL_FOLDER)
        self.save_calibration(folder)

    def save_calibration(self, folder: Path) -> None:
        settings = {
            "format_version": FORMAT_VERSION,
            "staging": dataclasses.asdict(self.staging),
            "calibration": dataclasses.asdict(self.calibration),
        }
        write_json(folder / SETTINGS_FILE, settings, indent=2)


Model = TrainedModel | TwoStageModel


def networks_of(model: Model) -> dict[Path, TrainedModel]:
    """Each network in the model, by the subfolder that it is saved in."""
    if isinstance(model, TrainedModel):
        return {Path(): model}
    stages = {FAST_FOLDER: model.fast, CAREFUL_FOLDER: model.careful}
    return {
        name / subfolder: network
        for name, stage in stages.items()
        for subfolder, network in networks_of(stage).items()
    }


def read_model(folder: Path) -> Model:
    settings: Any = read_json(folder / SETTINGS_FILE)
    check_format(settings, folder / SETTINGS_FILE)
    try:
        if "staging" in settings:
            return TwoStageModel(
                read_model(folder / FAST_FOLDER),
                read_model(folder / CAREFUL_FOLDER),
                Staging(**settings["staging"]),
                Calibration(**settings["calibration"]),
                folder,
            )
        weights, header = read_tensors(folder / WEIGHTS_FILE)
        return TrainedModel(
            architecture_of(settings["architecture"]),  # Format 1 lists other models' settings too.
            Reading(**settings["reading"]),
            Vocabulary.load(folder),
            settings["null_token"],
            settings["trained_on_unanswerable"],
            Calibration(**header["fit"]),
            weights,
            folder,
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the model in {folder} is damaged: {error!r}") from None
