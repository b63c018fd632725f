"""Process settings that have to be in place before the backend loads. The user's own win."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_DEFAULTS = {
    # Otherwise each step hands its memory back to the system, and faults it in again.
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
    # Compiles a scan over a single question as one kernel.
    "XLA_FLAGS": "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=200000",
}
_NOTICES = (b"absl::InitializeLog()", b"oneDNN custom operations are on")


@contextmanager
def loading_backend() -> Iterator[None]:
    """Also holds back two notices that TensorFlow prints whatever its log level."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ or "tensorflow" in sys.modules:
        yield
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    with tempfile.TemporaryFile() as caught, open(os.dup(2), "wb") as stderr:
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            caught.seek(0)
            stderr.writelines(line for line in caught if not any(n in line for n in _NOTICES))
