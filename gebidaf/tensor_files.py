"""Arrays with a JSON header, as safetensors: data only, so loading one runs no code."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from gebidaf.errors import InputError
from gebidaf.files import write_bytes

FORMAT_VERSION = 2


def check_format(header: Any, path: Path) -> None:
    version = header.get("format_version") if isinstance(header, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and this gebidaf reads versions up to "
            f"{FORMAT_VERSION}; if a newer gebidaf wrote it, upgrade"
        )


def write_tensors(path: Path, tensors: Mapping[str, Any], header: Mapping[str, Any]) -> None:
    arrays = {name: np.asarray(value, order="C") for name, value in tensors.items()}
    header = {"format_version": FORMAT_VERSION, **header, "checksum": checksum(arrays)}
    metadata = {"gebidaf": json.dumps(header)}
    write_bytes(path, save(arrays, metadata))


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {}).get("gebidaf", "{}"))
            check_format(header, path)
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None
    if "checksum" in header and header.pop("checksum") != checksum(tensors):
        raise InputError(f"{path} is damaged: its content does not match its checksum")
    return tensors, header


def checksum(arrays: Mapping[str, np.ndarray]) -> int:
    value = 0
    for name in sorted(arrays):
        value = zlib.crc32(np.ravel(arrays[name]).view(np.uint8).data, value)
    return value


def pack_text(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


def unpack_text(array: np.ndarray) -> str:
    return array.tobytes().decode("utf-8", "surrogatepass")
