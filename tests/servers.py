"""A server on a thread of the tests' process, and a reader that can be made to wait or fail."""

import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from gebidaf.serving.app import create_app
from gebidaf.serving.server import listening

JSON = {"Content-Type": "application/json"}


@contextmanager
def serving(reader, served=None, port=0):
    """Gives a client of the running server."""
    server = uvicorn.Server(uvicorn.Config(create_app(reader, served), log_level="critical"))
    with listening("127.0.0.1", port) as socket:
        url = f"http://127.0.0.1:{socket.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([socket],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, headers=JSON, timeout=60, trust_env=False) as client:
                client.get("/health")
                yield client
        finally:
            server.should_exit = True
            thread.join()


class GatedReader:
    def __init__(self, reader):
        self._reader = reader
        self.attention = reader.attention
        self.questions, self.answered = [], []
        self.gate = threading.Event()
        self.gate.set()

    @contextmanager
    def closed(self):
        self.gate.clear()
        try:
            yield
        finally:
            self.gate.set()

    def answer(self, question, *arguments):
        self.questions.append(question)
        self.gate.wait()
        if question == "Does it fail?":
            raise RuntimeError("it fails")
        answers = self._reader.answer(question, *arguments)
        self.answered.append(question)
        return answers


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
