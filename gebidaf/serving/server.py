"""Running the app under uvicorn."""

import logging
import socket
from collections.abc import Sequence

import uvicorn

from gebidaf import Reader
from gebidaf.errors import InputError
from gebidaf.serving.app import create_app
from gebidaf.serving.guards import ANY_HOST, is_loopback
from gebidaf.serving.store import DocumentSet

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


def run(
    reader: Reader, server: socket.socket, served: DocumentSet, allowed_hosts: Sequence[str]
) -> None:
    """Off the loopback, any Host header is served unless `allowed_hosts` names some."""
    reader.warm_up(batches=False)
    if served.documents:
        served.collection.excerpts("ready")  # this builds the index of a large collection
    host, port = server.getsockname()[:2]
    if not allowed_hosts and not is_loopback(host):
        allowed_hosts = [ANY_HOST]
    app = create_app(reader, served, allowed_hosts)
    logger.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    # h11 bounds the size of a request's headers, which uvicorn's other parser does not.
    config = uvicorn.Config(app, http="h11", log_level="warning", access_log=False)
    uvicorn.Server(config).run([server])
