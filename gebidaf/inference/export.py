"""A model for other runtimes: a TensorFlow SavedModel, or ONNX."""

import tempfile
from pathlib import Path
from typing import Any

from gebidaf.config import BUNDLED, EXPORT_FORMATS
from gebidaf.data.batches import blank_batch
from gebidaf.errors import InputError, require
from gebidaf.inference.onnx_engine import ONNX_FILE
from gebidaf.inference.saved import SETTINGS_FILE, SavedModel


def export(
    folder: str | Path, source: str | Path = BUNDLED, format: str = "saved_model", **settings: Any
) -> Path:
    """Writes the network beside a copy of the model, so that `Reader.load(folder)` works."""
    folder = Path(folder)
    if format not in EXPORT_FORMATS:
        choices = ", ".join(EXPORT_FORMATS)
        raise InputError(f"export_format must be one of {choices}, not {format!r}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use; name a new or empty folder")
    if format == "onnx":
        require("onnx", "tf2onnx", "onnxruntime")
    model = SavedModel.load(source).with_settings(settings)

    from gebidaf import backend
    from gebidaf.models import build_network

    if not backend.ON_TENSORFLOW:
        raise InputError("export needs the TensorFlow backend")
    tf = backend.tf
    network = build_network(model.architecture)
    signature = backend.batch_signature(blank_batch(model.architecture))
    weights = network.ordered(model.weights)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".export") as name:
            scratch = Path(name)
            model.save(scratch)
            if format == "onnx":
                from gebidaf.inference.onnx_export import to_onnx

                (scratch / ONNX_FILE).write_bytes(to_onnx(network, weights, signature))
            else:
                module: Any = tf.Module()
                module.weights = [tf.Variable(weight, trainable=False) for weight in weights]

                def serve(**batch: Any) -> Any:
                    return network.apply([tf.identity(w) for w in module.weights], batch)[0]

                serving = tf.function(serve, autograph=False).get_concrete_function(**signature)
                tf.saved_model.save(module, str(scratch), signatures=serving)
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == SETTINGS_FILE):
                path.rename(folder / path.name)  # the file that marks a model goes last
    except (OSError, tf.errors.OpError) as error:
        raise InputError(f"cannot write {folder}: {error}") from None
    return folder
