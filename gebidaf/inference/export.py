"""A model for other runtimes: a TensorFlow SavedModel, or ONNX."""

import tempfile
from pathlib import Path
from typing import Any

from gebidaf.config import BUNDLED, EXPORT_FORMATS
from gebidaf.data.batchers import blank_batch
from gebidaf.errors import InputError, require
from gebidaf.inference.loading import load_model
from gebidaf.inference.onnx_engine import ONNX_FILE
from gebidaf.inference.saved import (
    SETTINGS_FILE,
    TrainedModel,
    networks_of,
)
from gebidaf.quantisation import quantised


def export(
    folder: str | Path,
    source: str | Path = BUNDLED,
    format: str = "saved_model",
    quantise: bool = False,
    **settings: Any,
) -> Path:
    """Writes the network beside a copy of the model, so that `Reader.load(folder)` works.

    Of two stages, each one's network is in its subfolder. `quantise` stores dense layers in int8,
    which ONNX Runtime then computes in.
    """
    folder = Path(folder)
    if format not in EXPORT_FORMATS:
        choices = ", ".join(EXPORT_FORMATS)
        raise InputError(f"export_format must be one of {choices}, not {format!r}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use; name a new or empty folder")
    if format == "onnx":
        require("onnx", "tf2onnx")
    model = load_model(source, settings.get("careful", "")).with_settings(settings)
    if quantise:
        for stage in networks_of(model).values():
            stage.weights = quantised(stage.weights)

    from gebidaf import backend

    if not backend.ON_TENSORFLOW:
        raise InputError("export needs the TensorFlow backend")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".export") as name:
            scratch = Path(name)
            model.save(scratch)
            for subfolder, stage in networks_of(model).items():
                _write_network(stage, scratch / subfolder, format)
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == SETTINGS_FILE):
                path.rename(folder / path.name)  # The file that marks a model goes last.
    except (OSError, backend.tf.errors.OpError) as error:
        raise InputError(f"cannot write {folder}: {error}") from None
    return folder


def _write_network(model: TrainedModel, folder: Path, format: str) -> None:
    if format == "onnx":
        from gebidaf.inference.onnx_export import to_onnx

        (folder / ONNX_FILE).write_bytes(to_onnx(model).SerializeToString())
        return
    from gebidaf.backend import batch_signature, tf
    from gebidaf.models.network import build_network

    network = build_network(model.architecture)
    signature = batch_signature(blank_batch(model.architecture))
    weights = network.ordered(model.weights)
    module: Any = tf.Module()
    module.weights = [tf.Variable(weight, trainable=False) for weight in weights]

    def serve(**batch: Any) -> Any:
        return network.apply([tf.identity(weight) for weight in module.weights], batch)[0]

    serving = tf.function(serve, autograph=False).get_concrete_function(**signature)
    tf.saved_model.save(module, str(folder), signatures=serving)
