"""Stopping a reading from another thread, as the server does when its client has left."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")

_is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


def run_cancellable(work: Callable[[], Result], is_cancelled: Callable[[], bool]) -> Result:
    """Raises CancelledError before the work, or between two batches, once it is cancelled."""
    token = _is_cancelled.set(is_cancelled)
    try:
        stop_if_cancelled()
        return work()
    finally:
        _is_cancelled.reset(token)


def stop_if_cancelled() -> None:
    if _is_cancelled.get()():
        raise CancelledError
