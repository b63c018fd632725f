"""Running the app under uvicorn."""

import logging
import socket

import uvicorn

from gebidaf import Reader
from gebidaf.errors import InputError
from gebidaf.serving.app import create_app

logger = logging.getLogger(__name__)


def listening(host: str, port: int) -> socket.socket:
    """Takes the port before the model loads, so that a taken one is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        server = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # Connections inherit this; without it a reply's body waits 40 ms for its header's receipt.
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


def run(reader: Reader, server: socket.socket) -> None:
    reader.warm_up(batches=False)
    host, port = server.getsockname()[:2]
    logger.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    uvicorn.Server(uvicorn.Config(create_app(reader), log_level="warning")).run([server])
