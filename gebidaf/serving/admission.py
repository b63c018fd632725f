"""Bounds on waiting work: how many requests, how many bytes, and for clients that still listen."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from gebidaf.config import MAX_REQUEST_BYTES
from gebidaf.inference.cancellation import run_cancellable

Result = TypeVar("Result")

SMALL_BODY_BYTES = 100_000
MAX_BYTES_HELD = 4 * MAX_REQUEST_BYTES
MAX_OPEN_BODIES = 1024
MAX_WAITING = 256
STALL_SECONDS = 30.0


def _busy() -> HTTPException:
    return HTTPException(503, "the server is busy; try again shortly", {"Retry-After": "2"})


class Bodies:
    """Reads requests' bodies, and counts each until its request ends."""

    def __init__(self) -> None:
        self._open = 0
        self._bytes_held = 0

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[bytes]:
        if self._open >= MAX_OPEN_BODIES:
            raise _busy()
        stated = int(request.headers.get("content-length", 0))
        self._check_room(stated, stated)
        self._open += 1
        chunks, size = [], 0
        try:
            async with asyncio.timeout(STALL_SECONDS) as timeout:
                async for chunk in request.stream():  # a chunked body states no length
                    self._check_room(size + len(chunk), len(chunk))
                    chunks.append(chunk)
                    size += len(chunk)
                    self._bytes_held += len(chunk)
                    timeout.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
            chunks = [b"".join(chunks)]
            yield chunks[0]
        except TimeoutError:
            raise HTTPException(408, "the body stopped arriving", {"Connection": "close"}) from None
        finally:
            chunks.clear()  # an error's traceback keeps this frame alive
            self._open -= 1
            self._bytes_held -= size

    def _check_room(self, body_bytes: int, new_bytes: int) -> None:
        """Small bodies always have room, so that large ones cannot crowd them out."""
        if body_bytes > MAX_REQUEST_BYTES:
            detail = f"the request is over the limit of {MAX_REQUEST_BYTES:,} bytes"
            raise HTTPException(413, detail)
        if body_bytes > SMALL_BODY_BYTES and self._bytes_held + new_bytes > MAX_BYTES_HELD:
            raise _busy()


class WorkQueue:
    """Runs requests' work on its own threads, in the order of arrival.

    `ready` more jobs are handed to the pool early, so that a thread which ends one job starts the
    next without waiting for the event loop.
    """

    def __init__(self, threads: int, ready: int = 0) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._places = asyncio.Semaphore(threads + ready)
        self._waiting = 0

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """`request`'s body has been read, so its next message can only say that the client left."""
        client_left = asyncio.ensure_future(request.receive())
        try:
            await self._take_place(client_left)
            try:
                return await asyncio.get_running_loop().run_in_executor(
                    self._pool, run_cancellable, work, client_left.done
                )
            finally:
                self._places.release()
        except asyncio.CancelledError:
            if client_left.done():
                raise ClientDisconnect from None
            raise
        finally:
            client_left.cancel()

    async def _take_place(self, client_left: asyncio.Future) -> None:
        if not self._places.locked():
            await self._places.acquire()
            return
        if self._waiting >= MAX_WAITING:
            raise _busy()
        turn = asyncio.ensure_future(self._places.acquire())
        client_left.add_done_callback(lambda _: turn.cancel())
        self._waiting += 1
        try:
            await turn
        finally:
            self._waiting -= 1
