"""Bounds on waiting work: how many requests, how many bytes, and for clients that still listen."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from gebidaf.config import MAX_REQUEST_BYTES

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
    """Runs requests' work on its own threads, in the order of arrival."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._free_threads = asyncio.Semaphore(threads)
        self._waiting = 0

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """`request`'s body has been read, so its next message can only say that the client left."""
        if self._free_threads.locked():
            await self._wait_for_turn(request)
        else:
            await self._free_threads.acquire()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            self._free_threads.release()

    async def _wait_for_turn(self, request: Request) -> None:
        if self._waiting >= MAX_WAITING:
            raise _busy()
        turn = asyncio.ensure_future(self._free_threads.acquire())
        client_left = asyncio.ensure_future(request.receive())
        client_left.add_done_callback(lambda _: turn.cancel())
        self._waiting += 1
        try:
            await turn
        except asyncio.CancelledError:
            if not client_left.done():
                raise
            raise ClientDisconnect from None
        finally:
            self._waiting -= 1
            client_left.cancel()
