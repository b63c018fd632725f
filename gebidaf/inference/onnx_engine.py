"""Runs an exported network on ONNX Runtime, with no TensorFlow or Keras."""

from pathlib import Path

from gebidaf.data.batches import Batch, Shape
from gebidaf.environment import usable_cores
from gebidaf.errors import InputError, require

ONNX_FILE = "model.onnx"


class OnnxEngine:
    on_cpu = True

    def __init__(self, path: Path) -> None:
        require("onnx", "onnxruntime")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = usable_cores()  # its own count ignores a container's share
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's exceptions share no base
            raise InputError(f"{path} is damaged: {error}") from None
        self._outputs = [output.name for output in self._session.get_outputs()]

    def compiles(self, shape: Shape, windows: int) -> bool:
        return False

    def expect(self, shape: Shape) -> None:
        """ONNX Runtime has nothing to compile."""

    def run(self, batch: Batch, compiled: bool) -> Batch:
        return dict(zip(self._outputs, self._session.run(None, batch), strict=True))
