"""Runs an exported network on ONNX Runtime, with no TensorFlow or Keras."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gebidaf.data.batches import Batch
from gebidaf.errors import InputError
from gebidaf.inference.planning import Padding
from gebidaf.quantisation import is_quantised

ONNX_FILE = "model.onnx"
GRAPH_FILE = "graph.onnx"
"""A network without its weights, which it takes from the saved model beside it."""


def onnx_file(folder: Path | None) -> Path | None:
    paths = (folder / name for name in (ONNX_FILE, GRAPH_FILE)) if folder else ()
    return next((path for path in paths if path.is_file()), None)


class OnnxEngine:
    """Each call runs on its caller's thread alone: cores are shared out between batches."""

    def __init__(self, path: Path, weights: Mapping[str, np.ndarray], graph: bytes = b"") -> None:
        """`graph` is the content of `path`, for a process that does not have that file."""
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # It may have been loaded before gebidaf was.

        graph = graph or path.read_bytes()
        self._arguments = path, weights, graph
        # In int8, activations are scaled over the whole batch, so a window has no batch mates.
        self.padding: Padding = "none" if is_quantised(weights) else "loose"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would plan memory anew for nearly every shape.
        if path.name == GRAPH_FILE:
            self._weights = [onnxruntime.OrtValue.ortvalue_from_numpy(w) for w in weights.values()]
            options.add_external_initializers(list(weights), self._weights)
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no base.
            raise InputError(f"{path} is damaged: {error}") from None

    def __reduce__(self) -> tuple[object, ...]:
        return OnnxEngine, self._arguments

    def run(self, batch: Batch, outputs: Sequence[str]) -> list[np.ndarray]:
        return self._session.run(list(outputs), batch)
