"""Finds the files in folders, and loads them side by side."""

import os
import stat
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from gebidaf.documents.index import analyse
from gebidaf.documents.kinds import HEAD_BYTES, MAX_FILE_BYTES, check_size, kind_of
from gebidaf.documents.loaders import document_or_reason
from gebidaf.documents.store import INDEX_FILE, Indexed, opened_store, stamp_of
from gebidaf.environment import usable_cores
from gebidaf.errors import InputError

Outcome = Indexed | str
"""What a file holds, or the reason why it was not read."""
File = tuple[str, str | None, Outcome | Future[Outcome]]
"""A path, its stamp, and its outcome, which may be yet to come."""

_SECONDS_BEFORE_PROGRESS = 1


def load_paths(
    paths: Sequence[str], index_dir: Path | None, progress: bool
) -> Generator[tuple[str, Outcome], None, None]:
    """Each file that is named or lies below a folder that is, in order."""
    with ExitStack() as stack:
        store = stack.enter_context(opened_store(index_dir)) if index_dir else None
        threads = ThreadPoolExecutor(usable_cores())
        stack.callback(threads.shutdown, cancel_futures=True)
        files: list[File] = []
        for path, status in (entry for named in paths for entry in _entries(named)):
            if isinstance(status, str):
                files.append((path, None, status))
                continue
            # A pipe that is named gives something else each time, so it has no stamp.
            stamp = stamp_of(status) if stat.S_ISREG(status.st_mode) else None
            stored = store.get(path, stamp) if store and stamp else None
            files.append((path, stamp, stored or threads.submit(_load, path)))

        is_slow = progress and sum(isinstance(found, Future) for *_, found in files) > 1
        for path, stamp, found in _with_progress(files) if is_slow else files:
            if isinstance(found, Future):
                try:
                    found = found.result()
                except OSError as error:  # It may pass, so it is not stored.
                    found, stamp = _cause(error), None
                if store and stamp:
                    if isinstance(found, Indexed):
                        found = found._replace(analysis=analyse(found.document.text))
                    store.put(path, stamp, found)
            yield path, found
        if store:
            store.forget_deleted(path for path, *_ in files)


def _entries(named: str) -> Iterator[tuple[str, os.stat_result | str]]:
    """Each file at or below the path with its status, or with the reason to skip it."""
    if not os.path.isdir(named):
        yield named, _status(named)
        return
    failures: list[OSError] = []
    for folder, subfolders, names in os.walk(named, onerror=failures.append):
        prefix = "" if folder == "." else os.path.join(os.path.normpath(folder), "")
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith((".", INDEX_FILE))):
            status = _status(prefix + name)
            is_special = not isinstance(status, str) and not stat.S_ISREG(status.st_mode)
            yield prefix + name, "not a regular file" if is_special else status
        for name in subfolders:
            if os.path.islink(prefix + name):
                yield prefix + name, "a link to a folder, which is not followed"
    for failure in failures:
        yield os.path.normpath(failure.filename), _cause(failure)


def _status(path: str) -> os.stat_result | str:
    try:
        return os.stat(path)
    except OSError as error:
        return _cause(error)


def _cause(error: OSError) -> str:
    return f"cannot be read ({error.strerror})"


def _load(path: str) -> Outcome:
    with open(path, "rb") as file:
        head, size = file.read(HEAD_BYTES), os.fstat(file.fileno()).st_size
        try:  # A film is refused before the rest of it is read.
            kind_of(path, head)
            check_size(size)
        except InputError as error:
            return str(error)
        loaded = document_or_reason(path, head + file.read(size or MAX_FILE_BYTES))
    return loaded if isinstance(loaded, str) else Indexed(loaded)


def _with_progress(files: Sequence[File]) -> Iterable[File]:
    from tqdm import tqdm

    return tqdm(files, "reading", unit=" files", delay=_SECONDS_BEFORE_PROGRESS, leave=False)
