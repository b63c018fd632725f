"""Parsers run in worker processes, so a file that exhausts or crashes one harms nothing else.

A few kilobytes of PDF can unpack to gigabytes, and no parser bounds that by itself. PDFium is also
not safe to call from two threads. `multiprocessing` is not used because it would import the user's
script again in each worker, and cannot start from within a Dask worker.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress

from gebidaf.documents.document import Document
from gebidaf.documents.kinds import extract
from gebidaf.environment import usable_cores
from gebidaf.errors import InputError

MAX_SECONDS = 60
MAX_MEMORY_BYTES = 2**30


class _Worker:
    def __init__(self) -> None:
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # A parser may import NumPy, whose threads would take up much of the memory limit.
            env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
        )

    def extract(self, name: str, content: bytes) -> Document | str:
        assert self.process.stdin and self.process.stdout
        pickle.dump((name, content, MAX_SECONDS, MAX_MEMORY_BYTES), self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def stop(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class _Pool:
    """At most one worker for each core, started when it is first needed."""

    def __init__(self) -> None:
        self.idle: list[_Worker] = []
        self.turns = threading.Semaphore(usable_cores())

    def take(self) -> _Worker:
        with suppress(IndexError):
            while (worker := self.idle.pop()).process.poll() is not None:
                worker.stop()
            return worker
        return _Worker()

    def stop(self) -> None:
        while self.idle:
            self.idle.pop().stop()


_pool = _Pool()
atexit.register(_pool.stop)
if hasattr(os, "register_at_fork"):  # A forked process must not talk to its parent's workers.
    os.register_at_fork(after_in_child=lambda: _Pool.__init__(_pool))


def extract_in_worker(name: str, content: bytes) -> Document | str:
    """The file's text, or the reason why it cannot be read."""
    with _pool.turns:
        worker, started = _pool.take(), time.monotonic()
        try:
            result = worker.extract(name, content)
        except (EOFError, OSError, pickle.UnpicklingError):
            worker.stop()
            if time.monotonic() - started >= MAX_SECONDS:
                return f"not read within the limit of {MAX_SECONDS} seconds"
            return f"damaged, or over the limit of {MAX_MEMORY_BYTES >> 20:,} MiB of memory to read"
        except BaseException:
            worker.stop()
            raise
        _pool.idle.append(worker)
        return result


def _limit_memory(limit: int) -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The process may be under a lower limit already.
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _serve() -> None:
    """Answers requests until the parent closes the pipe, or the memory or the time runs out."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a parser prints must not get among the replies.
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        name, content, seconds, memory = pickle.load(sys.stdin.buffer)
        _limit_memory(memory)
        faulthandler.dump_traceback_later(seconds, exit=True)
        result: Document | str
        try:
            result = extract(name, content)
        except (InputError, ImportError) as error:
            result = str(error)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
