"""Settings of the whole process. The command makes them, and the library leaves a process alone.

Environment variables that the user has set win.
"""

import ctypes
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gebidaf.gpus import grow_memory_as_needed

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_NOTICES = (b"absl::InitializeLog()", b"oneDNN custom operations are on")
# Keras and TensorFlow import these if they find them, for features that we do not use. That takes
# a third of their time and of their memory.
_OPTIONAL_IMPORTS = {"jax", "matplotlib", "pandas", "scipy", "sklearn"}
_is_own_process = False


def own_the_process() -> None:
    """For the command, and for a script that does nothing but run gebidaf."""
    global _is_own_process
    _is_own_process = True
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow pools its buffers by itself only where it uses oneDNN. Elsewhere each training
    # step maps and faults in its workspace anew, which takes a quarter of its time.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")


def one_thread_for_each_operation() -> None:
    """Plain graphs still run side by side, and save a sixth of their time."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@contextmanager
def loading_backend() -> Iterator[None]:
    """In our own process, spares the optional imports, and holds back two notices that
    TensorFlow prints whatever its log level."""
    grow_memory_as_needed()
    if not _is_own_process:
        yield
        return
    spared = _OPTIONAL_IMPORTS if os.environ["KERAS_BACKEND"] == "tensorflow" else set()
    hidden: dict[str, Any] = dict.fromkeys(spared - sys.modules.keys())
    sys.modules.update(hidden)  # None there makes an import fail.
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
    if _HAS_GLIBC and _is_own_process:
        trim_threshold, top_pad, mmap_max = -1, -2, -4  # from malloc.h
        for option, value in ((trim_threshold, 2**31 - 1), (top_pad, 2**26), (mmap_max, 0)):
            ctypes.CDLL(None).mallopt(option, value)


def release_freed_memory() -> None:
    """For after a compile, which leaves hundreds of megabytes free and resident."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
