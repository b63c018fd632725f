"""From the name of a model to its weights, and from those to a predictor."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gebidaf.config import BUNDLED, BUNDLED_DIR, Runtime, Staging, pick
from gebidaf.errors import InputError
from gebidaf.hub import HUB_PREFIX
from gebidaf.inference.ensemble import Ensemble
from gebidaf.inference.network_predictor import NetworkPredictor
from gebidaf.inference.onnx_engine import OnnxEngine, onnx_file
from gebidaf.inference.planning import Engine
from gebidaf.inference.predictor import Predictor
from gebidaf.inference.saved import (
    BEST_FOLDER,
    CAREFUL_FOLDER,
    FAST_FOLDER,
    SETTINGS_FILE,
    Model,
    TrainedModel,
    TwoStageModel,
    read_model,
)
from gebidaf.inference.two_stages import TwoStages

logger = logging.getLogger(__name__)

Source = str | Path | Sequence[str | Path]
BUNDLED_FOLDERS = {
    BUNDLED: BUNDLED_DIR,
    f"{BUNDLED}:fast": BUNDLED_DIR / FAST_FOLDER,
    f"{BUNDLED}:careful": BUNDLED_DIR / CAREFUL_FOLDER,
}


def model_folder(source: str | Path) -> Path:
    """`source` is a saved model's folder, a run's folder, or the name of a bundled reader."""
    if isinstance(source, str) and source in BUNDLED_FOLDERS:
        return BUNDLED_FOLDERS[source]
    for folder in (Path(source), Path(source) / BEST_FOLDER):
        if (folder / SETTINGS_FILE).is_file():
            return folder
    if not Path(source).is_dir():
        raise InputError(f"there is no folder {source}")
    raise InputError(f"{source} holds no saved model; a run saves one at its first evaluation")


def load_model(source: str | Path, careful: str | Path = "", to_train: bool = False) -> Model:
    """What `model_folder` takes, or a Hugging Face model. `careful` is put behind it."""
    if careful:
        fast, second = load_model(source), load_model(careful, to_train=to_train)
        fast = fast.fast if isinstance(fast, TwoStageModel) else fast
        return TwoStageModel(fast, second, Staging(), second.calibration)
    is_folder = source not in BUNDLED_FOLDERS and (Path(source) / "config.json").is_file()
    if is_folder or str(source).startswith(HUB_PREFIX):
        from gebidaf.inference.hugging_face import read_hugging_face

        return read_hugging_face(source, needs_head=not to_train)
    return read_model(model_folder(source))


def load_predictor(source: Source, weigh_by_f1: bool, settings: Mapping[str, Any]) -> Predictor:
    sources = [source] if isinstance(source, str | Path) else list(source)
    if not sources:
        raise InputError("an ensemble needs at least one model")
    runtime, careful = pick(Runtime, settings), settings.get("careful") or ""

    def load(one: str | Path, careful: str | Path = "") -> Predictor:
        model = load_model(one, careful).with_settings(settings)
        name, fitted = f"{one} and {careful}" if careful else one, model.calibration
        logger.info(
            "model: %s (%s, step %d, dev F1 %.1f)", name, model.name, fitted.step, fitted.dev_f1
        )
        return predictor_for(model, runtime)

    if len(sources) == 1:
        return load(sources[0], careful)
    ensemble = Ensemble([load(one) for one in sources], weigh_by_f1)
    return TwoStages(ensemble, load(careful), pick(Staging, settings)) if careful else ensemble


def predictor_for(model: Model, runtime: Runtime) -> Predictor:
    if isinstance(model, TrainedModel):
        return NetworkPredictor(model, _engine(model, runtime))
    fast, careful = (predictor_for(stage, runtime) for stage in (model.fast, model.careful))
    predictor = TwoStages(fast, careful, model.staging, model.calibration)
    predictor.model = model
    return predictor


def _engine(model: TrainedModel, runtime: Runtime) -> Engine:
    if runtime.engine == "auto" and (path := onnx_file(model.folder)):
        return OnnxEngine(path, model.weights)
    from gebidaf.backend import device_names
    from gebidaf.inference.keras_engine import KerasEngine

    engine = KerasEngine.with_weights(model.architecture, model.weights, runtime.xla)
    logger.info("device: %s", device_names()[0])
    return engine
