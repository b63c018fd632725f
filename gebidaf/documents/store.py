"""An index folder keeps the text and the terms of files, so only changed ones are read again."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gebidaf import __version__
from gebidaf.documents.document import Document
from gebidaf.documents.index import Analysis
from gebidaf.errors import InputError
from gebidaf.tensor_files import pack_text, unpack_text

INDEX_FILE = "gebidaf-index.sqlite"
_WAIT_SECONDS = 60
_ROWS_IN_A_COMMIT = 200
_SETUP = """
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, stamp TEXT, reason TEXT, text BLOB, pages TEXT, chunks BLOB, terms BLOB
);
"""


class Indexed(NamedTuple):
    document: Document
    analysis: Analysis | None = None


def stamp_of(status: os.stat_result) -> str:
    """Differs once the file has changed, or another version of gebidaf would read it."""
    return f"{__version__} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class Store:
    """Files are keyed by their absolute paths, so several folders may share a store."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._unsaved: list[tuple[object, ...]] = []

    def get(self, path: str, stamp: str) -> Indexed | str | None:
        """What was found in the file, or why it was skipped. None if it has to be read."""
        row = self._database.execute(
            "SELECT reason, text, pages, chunks, terms FROM files WHERE path = ? AND stamp = ?",
            (_key(path), stamp),
        ).fetchone()
        if row is None or row[0]:
            return row and json.loads(row[0])
        _, text, pages, chunks, terms = row
        return Indexed(
            Document(path, unpack_text(np.frombuffer(text, np.uint8)), tuple(json.loads(pages))),
            Analysis(
                np.frombuffer(chunks, np.int32).reshape(-1, 3), np.frombuffer(terms, np.uint32)
            ),
        )

    def put(self, path: str, stamp: str, found: Indexed | str) -> None:
        if isinstance(found, str):
            self._unsaved.append((_key(path), stamp, json.dumps(found), None, None, None, None))
        else:
            document, analysis = found
            assert analysis is not None
            text, pages = pack_text(document.text).tobytes(), json.dumps(document.page_starts)
            arrays = analysis.chunks.tobytes(), analysis.terms.tobytes()
            self._unsaved.append((_key(path), stamp, None, text, pages, *arrays))
        if len(self._unsaved) >= _ROWS_IN_A_COMMIT:
            self.save()

    def save(self) -> None:
        with self._database:
            self._database.executemany("REPLACE INTO files VALUES (?,?,?,?,?,?,?)", self._unsaved)
        self._unsaved = []

    def forget_deleted(self, present: Iterable[str]) -> None:
        """Erases the text of the files that are gone. Those in `present` need no looking for."""
        others = {path for [path] in self._database.execute("SELECT path FROM files")}
        others.difference_update(map(_key, present))
        with self._database:
            self._database.executemany(
                "DELETE FROM files WHERE path = ?",
                [[path] for path in others if not os.path.exists(path)],
            )


def _key(path: str) -> bytes:
    return os.fsencode(os.path.abspath(path))


@contextmanager
def opened_store(index_dir: Path) -> Iterator[Store]:
    """What was put is saved also when the work is cut short, so that the next start goes on."""
    path = index_dir / INDEX_FILE
    try:
        index_dir.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # It holds the text of files that others may not be allowed to read.
    except OSError as error:
        raise InputError(f"cannot keep an index in {index_dir}: {error.strerror}") from None
    try:
        with closing(sqlite3.connect(path, _WAIT_SECONDS)) as database:
            database.executescript(_SETUP)
            store = Store(database)
            try:
                yield store
            finally:
                store.save()
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot keep an index in {index_dir}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged ({error}); delete it to index again") from None
