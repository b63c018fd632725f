"""From folders to a predictor."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gebidaf.config import Runtime, pick
from gebidaf.errors import InputError
from gebidaf.inference.member import Member
from gebidaf.inference.onnx_engine import ONNX_FILE, OnnxEngine
from gebidaf.inference.planning import Engine
from gebidaf.inference.predictor import Predictor
from gebidaf.inference.saved import SavedModel

logger = logging.getLogger(__name__)

Source = str | Path | Sequence[str | Path]


def load_predictor(source: Source, weigh_by_f1: bool, settings: Mapping[str, Any]) -> Predictor:
    runtime = pick(Runtime, settings)
    sources = [source] if isinstance(source, str | Path) else source
    if not sources:
        raise InputError("an ensemble needs at least one model")
    models = [SavedModel.load(one).with_settings(settings) for one in sources]
    for one, model in zip(sources, models, strict=True):
        logger.info(
            "model: %s (%s, step %d, dev F1 %.1f)",
            one,
            model.architecture.model_name,
            model.fit.step,
            model.fit.dev_f1,
        )
    members = [Member(model, _engine(model, runtime)) for model in models]
    return Predictor(members, weigh_by_f1)


def _engine(model: SavedModel, runtime: Runtime) -> Engine:
    if model.folder and (model.folder / ONNX_FILE).is_file():
        return OnnxEngine(model.folder / ONNX_FILE)
    from gebidaf.backend import device_names
    from gebidaf.inference.keras_engine import KerasEngine
    from gebidaf.models import build_network

    network = build_network(model.architecture)
    logger.info("device: %s", device_names()[0])
    network.assign(network.ordered(model.weights))
    return KerasEngine(network, runtime.xla, frozen=True)
