"""Settings of the whole process. Environment variables that the user has set win."""

import ctypes
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gebidaf.gpus import grow_memory_as_needed

# Compiles a scan over a single question as one kernel.
_XLA_FLAGS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=200000"
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_NOTICES = (b"absl::InitializeLog()", b"oneDNN custom operations are on")
_hidden_from_backend: set[str] = set()


def spare_optional_imports() -> None:
    """For a process that is ours. Keras and TensorFlow import these packages if they find them,
    for features that we do not use: that takes a third of their time and of their memory."""
    if os.environ.setdefault("KERAS_BACKEND", "tensorflow") == "tensorflow":
        _hidden_from_backend.update(("jax", "matplotlib", "pandas", "scipy", "sklearn"))


def one_thread_for_each_operation() -> None:
    """For a process that is ours and compiles nothing. Plain graphs still run side by side, and
    save a sixth of their time. Compiled ones would all queue for the one thread."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@contextmanager
def loading_backend() -> Iterator[None]:
    """Also holds back two notices that TensorFlow prints whatever its log level."""
    os.environ.setdefault("XLA_FLAGS", _XLA_FLAGS)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow pools its buffers by itself only where it uses oneDNN. Elsewhere each training
    # step maps and faults in its workspace anew, which takes a quarter of its time.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    grow_memory_as_needed()
    hidden: dict[str, Any] = dict.fromkeys(_hidden_from_backend - sys.modules.keys())
    sys.modules.update(hidden)  # None there makes an import fail
    with tempfile.TemporaryFile() as caught, open(os.dup(2), "wb") as stderr:
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            for name in hidden:
                del sys.modules[name]
            os.dup2(stderr.fileno(), 2)
            caught.seek(0)
            stderr.writelines(line for line in caught if not any(n in line for n in _NOTICES))


def keep_freed_memory() -> None:
    """Otherwise each step gives its buffers back and faults them in again: a tenth of its time."""
    if _HAS_GLIBC:
        trim_threshold, top_pad, mmap_max = -1, -2, -4  # from malloc.h
        for option, value in ((trim_threshold, 2**31 - 1), (top_pad, 2**26), (mmap_max, 0)):
            ctypes.CDLL(None).mallopt(option, value)


def release_freed_memory() -> None:
    """For after a compile, which leaves hundreds of megabytes free and resident."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
