"""The application: the API, its page and its reference, behind the guards."""

from collections.abc import Iterable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gebidaf import Reader, __version__
from gebidaf.errors import InputError
from gebidaf.serving import api
from gebidaf.serving.admission import Bodies
from gebidaf.serving.guards import Guards
from gebidaf.serving.replies import AsciiJSON
from gebidaf.serving.schemas import EXAMPLES
from gebidaf.serving.store import DocumentSet, Store

_STATIC = Path(__file__).parent / "static"
# On Windows `mimetypes` follows the registry, where .js is often text/plain.
_CONTENT_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}


def create_app(
    reader: Reader, served: DocumentSet | None = None, allowed_hosts: Iterable[str] = ()
) -> FastAPI:
    """Every client may read `served`. `allowed_hosts` are the names beside the loopback's."""
    app = FastAPI(title="gebidaf", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guards, allowed_hosts=allowed_hosts)
    for error in (InputError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(error, _refusal)
    store, bodies = Store(served or DocumentSet({})), Bodies()
    api.add_answering(app, reader, store, bodies)
    api.add_collections(app, store, bodies)
    _add_pages(app)
    return app


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return AsciiJSON({"detail": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return AsciiJSON({"detail": f"{problem['loc'][-1]}: {problem['msg']}"}, 422)
    return AsciiJSON({"detail": str(error)}, 422)


def _add_pages(app: FastAPI) -> None:
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _CONTENT_TYPES}
    # FastAPI's own OpenAPI page loads its scripts from another host.
    templates = Environment(loader=PackageLoader("gebidaf.serving"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"sort_keys": False}

    @app.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_CONTENT_TYPES[files[name].suffix])

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return await static("index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> Response:
        url = str(request.base_url).removesuffix("/")
        reference = templates.get_template("docs.html")
        return HTMLResponse(reference.render(api=app.openapi(), examples=EXAMPLES, url=url))
