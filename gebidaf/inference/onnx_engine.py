"""Runs an exported network on ONNX Runtime, with no TensorFlow or Keras."""

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gebidaf.data.batches import Batch
from gebidaf.errors import InputError
from gebidaf.inference.planning import Padding, threads
from gebidaf.quantisation import is_quantised

ONNX_FILE = "model.onnx"
GRAPH_FILE = "graph.onnx"
"""A network without its weights, which it takes from the saved model beside it."""
_WEIGHTS_WORTH_THREADS = 5_000_000
"""A smaller network's operations are too short to share between threads."""
_threaded_sessions: weakref.WeakSet[Any] = weakref.WeakSet()


def onnx_file(folder: Path | None) -> Path | None:
    paths = (folder / name for name in (ONNX_FILE, GRAPH_FILE)) if folder else ()
    return next((path for path in paths if path.is_file()), None)


class OnnxEngine:
    """Batches that run side by side get a thread each. A large network's lone batch gets all."""

    def __init__(self, path: Path, weights: Mapping[str, np.ndarray], graph: bytes = b"") -> None:
        """`graph` is the content of `path`, for a process that does not have that file."""
        self._path, self._weights, self._graph = path, weights, graph or path.read_bytes()
        # In int8, activations are scaled over the whole batch, so a window has no batch mates.
        self.padding: Padding = "none" if is_quantised(weights) else "loose"
        is_large = sum(weight.size for weight in weights.values()) > _WEIGHTS_WORTH_THREADS
        self._threads_alone = threads() if is_large else 1
        self._callers: set[int] = set()
        self._opening = threading.Lock()
        self._sessions: dict[int, Any] = {}
        self._session(self._threads_alone)

    def __reduce__(self) -> tuple[object, ...]:
        return OnnxEngine, (self._path, self._weights, self._graph)

    def run(self, batch: Batch, outputs: Sequence[str], alone: bool = False) -> list[np.ndarray]:
        thread_count = self._threads_alone if alone and not self._callers else 1
        self._callers.add(threading.get_ident())
        try:
            return self._session(thread_count).run(list(outputs), batch)
        finally:
            self._callers.discard(threading.get_ident())

    def _session(self, thread_count: int) -> Any:
        with self._opening:
            if thread_count not in self._sessions:
                self._sessions[thread_count] = self._open(thread_count)
            return self._sessions[thread_count]

    def _open(self, thread_count: int) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # It may have been loaded before gebidaf was.
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = thread_count
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle between calls.
        options.enable_mem_pattern = False  # It would plan memory anew for nearly every shape.
        if self._path.name == GRAPH_FILE:
            values = [onnxruntime.OrtValue.ortvalue_from_numpy(w) for w in self._weights.values()]
            options.add_external_initializers(list(self._weights), values)
        try:
            session = onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no base.
            raise InputError(f"{self._path} is damaged: {error}") from None
        if thread_count > 1:
            _threaded_sessions.add(session)
        return session


def _never_close_sessions() -> None:
    """A forked process lacks a session's threads. It can run without them, but closing the
    session would wait for them for ever."""
    for session in _threaded_sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session._sess))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_never_close_sessions)
