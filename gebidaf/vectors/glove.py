"""GloVe and word2vec text files of any width, also gzipped or in the makers' zip."""

import codecs
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gebidaf.errors import InputError
from gebidaf.vectors.word_table import WordTable

COMMONEST_WORDS = 400_000
_CHUNK_LINES = 20_000


def read_glove(path: Path, wanted: Iterable[str], zipped_width: int) -> WordTable:
    """The file's first words, which are its commonest, and those of `wanted` further down."""
    forms = {form.encode("utf-8", "replace") for word in wanted for form in (word, word.lower())}
    try:
        with ExitStack() as stack:
            lines = tqdm(
                _open(path, zipped_width, stack), f"reading {path.name}", unit=" words", delay=3
            )
            return _read_table(_kept_lines(lines, forms))
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def extend(table: WordTable, other: WordTable) -> WordTable:
    """`table`, followed by the words of `other` that it lacks."""
    new = {word: row for word, row in other.row_of.items() if word not in table.row_of}
    rows = np.concatenate([table.rows, other.rows[list(new.values())]])
    return WordTable(rows, np.ones(len(rows), np.float32), "\n".join([table.index, *new]), False)


def _open(path: Path, width: int, stack: ExitStack) -> Iterable[bytes]:
    if path.suffix.lower() == ".gz":
        return stack.enter_context(gzip.open(path))
    if path.suffix.lower() != ".zip":
        return stack.enter_context(path.open("rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    fitting = names if len(names) == 1 else [name for name in names if f".{width}d" in name]
    if len(fitting) != 1:
        raise InputError(f"set embedding_size to choose one of {', '.join(names)}")
    return stack.enter_context(archive.open(fitting[0]))


def _kept_lines(lines: Iterable[bytes], wanted: set[bytes]) -> Iterator[tuple[int, bytes]]:
    has_header = False
    for number, line in enumerate(lines, 1):
        if number == 1:
            line = line.removeprefix(codecs.BOM_UTF8)
            if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise InputError("it is UTF-16 text; save the file as UTF-8")
            if b"\r" in line.rstrip():
                raise InputError("its lines end in carriage returns alone; save it with line feeds")
            if has_header := bool(re.fullmatch(rb"\d+ \d+\s*", line)):  # word2vec's
                continue
        is_kept = number <= COMMONEST_WORDS + has_header or line[: line.find(b" ")] in wanted
        if is_kept and (line := line.rstrip()):
            yield number, line.replace(b"\t", b" ")


def _width(line: bytes) -> int:
    """The numbers that end the line; the word before them may hold spaces."""
    width = 0
    for field in reversed(line.split(b" ")[1:]):
        if not re.fullmatch(rb"[-+]?[\d.]+([eE][-+]?\d+)?", field):
            break
        width += 1
    return width


def _read_table(lines: Iterator[tuple[int, bytes]]) -> WordTable:
    head = list(islice(lines, 9))
    widths = sorted(_width(line) for _, line in head)
    width = widths[(len(widths) - 1) // 2] if widths else 0
    if not width:
        raise InputError("expected lines of a word and its numbers, with spaces between")
    lines = chain(head, lines)
    words: dict[str, None] = {}
    blocks = []
    while chunk := list(islice(lines, _CHUNK_LINES)):
        kept = []
        for number, line in chunk:
            extra_spaces = line.count(b" ") - width
            if extra_spaces < 0:
                raise InputError(f"line {number} has fewer than {width} numbers")
            *parts, numbers = line.split(b" ", extra_spaces + 1)
            word = b" ".join(parts).decode("utf-8", "replace")
            if word not in words:
                words[word] = None
                kept.append((number, numbers))
        blocks.append(_parse(kept).reshape(-1, width))
    rows = np.concatenate(blocks)
    return WordTable(rows, np.ones(len(rows), np.float32), "\n".join(words), False)


def _parse(lines: list[tuple[int, bytes]]) -> np.ndarray:
    if not lines:
        return np.empty(0, np.float16)
    try:
        rows = np.loadtxt([text for _, text in lines], np.float32, comments=None, delimiter=" ")
        if np.abs(rows).max() <= np.finfo(np.float16).max:
            return rows.astype(np.float16)
    except ValueError:
        pass
    if len(lines) == 1:
        raise InputError(f"line {lines[0][0]} holds something that is not a usable number")
    return np.concatenate([_parse([line]) for line in lines])  # fails at the line at fault
