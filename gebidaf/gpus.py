"""Sharing a GPU's memory, and saying so when a GPU is asked for or present but cannot be used."""

import logging
import os
import shutil
import sys
from functools import cache
from pathlib import Path

from gebidaf.errors import InputError

logger = logging.getLogger(__name__)

NO_GPU = "-1"


def grow_memory_as_needed() -> None:
    """Otherwise either backend takes nearly all of a GPU's memory as soon as it starts."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def require_gpus(flag: str) -> None:
    """Refuses a `--gpu` flag that names more GPUs than the backend finds."""
    if flag in ("", NO_GPU):
        return
    from gebidaf.backend import gpu_count

    named, found = len(flag.split(",")), gpu_count()
    if found < named:
        cause = _remedy() if has_nvidia_gpu() else "this machine shows no NVIDIA GPU"
        raise InputError(
            f"--gpu={flag} names {named} GPU{'s' * (named > 1)}, and {found} can be used: "
            f"{'check the numbers with nvidia-smi' if found else cause}. "
            "Without the flag, the CPU is used where there is no GPU"
        )


@cache
def report_unusable_gpu() -> None:
    """For a backend that has found no GPU. Its own warning is below our log level."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", NO_GPU) and has_nvidia_gpu():
        logger.warning("an NVIDIA GPU is present but unusable, so the CPU is used: %s", _remedy())


def has_nvidia_gpu() -> bool:
    """Linux shows each GPU as a device. On Windows and under WSL, the driver brings nvidia-smi."""
    if sys.platform == "win32" or Path("/dev/dxg").exists():
        return shutil.which("nvidia-smi") is not None
    return any(Path("/dev").glob("nvidia[0-9]*"))


def _remedy() -> str:
    if sys.platform == "win32":
        return "on Windows, GPUs work only under WSL 2"
    if os.environ.get("KERAS_BACKEND") == "jax":
        return 'JAX needs its CUDA libraries; run: pip install "jax[cuda12]"'
    return (
        'in a checkout, pip install ".[gpu]" adds the CUDA libraries, '
        "and TF_CPP_MIN_LOG_LEVEL=0 shows what TensorFlow lacks"
    )
