"""Reading text, and writing files so that a crash or a full disk never leaves half of one."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gebidaf.errors import InputError

MAX_FILE_BYTES = 2**31


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 or UTF-16 file, gzipped or not, with its line ends as they are."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            raw = file.read(limit + 1)
        if len(raw) > limit:
            raise InputError(f"{path} is over the limit of {limit:,} bytes; split it")
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(
            f"{place}: not valid JSON ({error.msg.removesuffix(' starting at')})"
        ) from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path beside `path`, and renames it to `path` once it is whole."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(content)  # a pipe or a device, which a rename would destroy
        return
    with replacing(path.resolve()) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    # Half a surrogate pair, which JSON input may hold, goes back out as JSON's own escape.
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent) + "\n")


def check_output(path: Path, *inputs: Path) -> None:
    """Refuses, before any long work, an output path that is a folder or one of the inputs."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if path.is_file() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is an input; name another file to write")
