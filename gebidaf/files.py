"""Reading text, and writing files so that a crash or a full disk never leaves half of one."""

import gzip
import io
import json
import logging
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gebidaf.errors import InputError

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 2**31
_BLOCK_BYTES = 2**20
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's content, unpacked if its name ends in .gz."""
    content = io.BytesIO()
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            while block := file.read(_BLOCK_BYTES):
                content.write(block)
                if content.tell() > limit:
                    raise InputError(f"{path} is over the limit of {limit:,} bytes; split it")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return content.getvalue()


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8, UTF-16 or Windows-1252 file, gzipped or not, with its line ends as they are."""
    return decode_text(read_bytes(path, limit), path)


def decode_text(raw: bytes, path: str | Path) -> str:
    from bs4.dammit import UnicodeDammit

    if not raw.strip(_BYTE_ORDER_MARKS):
        return ""
    decoded = UnicodeDammit(raw, user_encodings=[json.detect_encoding(raw), "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    if encoding == "windows-1252" and "\0" not in text:
        logger.info("%s is not UTF-8, and is read as Windows-1252", path)
    elif not encoding.startswith("utf") or decoded.contains_replacement_characters:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return text


def parse_json(text: str | bytes, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(
            f"{place}: not valid JSON ({error.msg.removesuffix(' starting at')})"
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error})") from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply") from None


def read_json(path: Path) -> Any:
    """A file that a program wrote, which is in Unicode."""
    return parse_json(read_bytes(path), path)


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
    content = text.encode("utf-8", "backslashreplace")
    write_bytes(path, gzip.compress(content) if path.suffix.lower() == ".gz" else content)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent) + "\n")
