"""The API's routes. Those that take a body read it themselves, within the server's bounds."""

from typing import Annotated, Any

import fastapi
from fastapi import FastAPI, Request, Response

from gebidaf import Reader
from gebidaf.config import MAX_REQUEST_BYTES
from gebidaf.documents.loaders import load_document
from gebidaf.environment import usable_cores
from gebidaf.errors import InputError
from gebidaf.serving import replies, schemas
from gebidaf.serving.admission import SMALL_BODY_BYTES, Bodies, WorkQueue
from gebidaf.serving.replies import AsciiJSON
from gebidaf.serving.schemas import Query, parse_query
from gebidaf.serving.store import DocumentSet, Store

MAX_STRETCH_CHARS = 100_000

_LONG_CHARS = 100_000
_PASSAGE_CHARS = 100
"""What a passage costs to read beside its text."""
_PROBLEMS = {
    404: "The collection has expired, or has no such document",
    413: f"The body is over {MAX_REQUEST_BYTES:,} bytes",
    422: "The request is not valid",
    503: "Too much is waiting; send it again after Retry-After seconds",
}
_DOCUMENT = "/collections/{collection_id}/documents/{name:path}"

CollectionId = Annotated[str, fastapi.Path(description="The id that POST /collections gave.")]
Name = Annotated[str, fastapi.Path(max_length=1000, description="A file name, with its ending.")]


def _documented(reply: type | None, *problems: int, body: Any = None) -> dict[str, Any]:
    """A route's arguments for the API's reference. `body` maps a content type to its schema."""
    responses = {
        code: {"model": schemas.Problem, "description": _PROBLEMS[code]} for code in problems
    }
    arguments: dict[str, Any] = {"response_model": reply, "responses": responses}
    if body:
        content = {kind: {"schema": schema} for kind, schema in body.items()}
        arguments["openapi_extra"] = {"requestBody": {"required": True, "content": content}}
    return arguments


def add_answering(app: FastAPI, reader: Reader, store: Store, bodies: Bodies) -> None:
    # Long texts are read one at a time, which bounds memory, and they hold no short one up.
    short_queue, long_queue = WorkQueue(max(usable_cores(), 2), ready=32), WorkQueue(1)

    def context_of(query: Query) -> str | list[str] | DocumentSet:
        if query.collection is None:
            return store.served if query.context is None else query.context
        if query.context is not None:
            raise InputError("pass either context or collection, not both")
        return store.get(query.collection)

    def respond(query: Query) -> Response:
        return replies.answers(reader, query, context_of(query))

    body = {"application/json": Query.model_json_schema()}

    @app.post("/answer", **_documented(schemas.Answers, 404, 413, 422, 503, body=body))
    async def answer(request: Request) -> Response:
        """Finds the spans of a text, of passages or of documents that answer the question."""
        if not request.headers.get("content-type", "").lower().partition(";")[0].endswith("json"):
            raise InputError(schemas.NOT_JSON)
        async with bodies.read(request) as body:
            if len(body) > SMALL_BODY_BYTES:  # it waits as bytes, which take the least room
                return await long_queue.run(request, lambda: respond(parse_query(body)))
            query = parse_query(body)
            queue = long_queue if _size(context_of(query)) > _LONG_CHARS else short_queue
            return await queue.run(request, lambda: respond(query))

    @app.get("/health", **_documented(schemas.Health))
    async def health() -> Response:
        """Says that the model is ready, also while it reads."""
        return AsciiJSON({"status": "ready"})


def _size(context: str | list[str] | DocumentSet) -> int:
    if isinstance(context, list):
        return sum(_PASSAGE_CHARS + len(passage) for passage in context)
    return len(context) if isinstance(context, str) else context.size


def add_collections(app: FastAPI, store: Store, bodies: Bodies) -> None:
    loading_queue = WorkQueue(1)

    @app.post("/collections", status_code=201, **_documented(schemas.Contents))
    async def create_collection() -> Response:
        """Starts a collection of your own, with the documents that the server was started with."""
        return AsciiJSON(replies.contents(store.create(), store.served), 201)

    @app.get("/collections/{collection_id}", **_documented(schemas.Contents, 404, 422))
    async def list_documents(collection_id: CollectionId) -> Response:
        """Lists a collection's documents."""
        return AsciiJSON(replies.contents(collection_id, store.get(collection_id)))

    file = {"application/octet-stream": {"type": "string", "format": "binary"}}

    @app.put(_DOCUMENT, **_documented(schemas.Summary, 404, 413, 422, 503, body=file))
    async def add_document(request: Request, collection_id: CollectionId, name: Name) -> Response:
        """Reads a file into a collection, in place of any document of that name."""
        store.get(collection_id)
        if not name:
            raise InputError("name: the document needs one")
        async with bodies.read(request) as content:
            document = await loading_queue.run(request, lambda: load_document(name, content))
        store.put(collection_id, store.get(collection_id).with_document(name, document))
        return AsciiJSON(replies.summary(name, document))

    @app.get(_DOCUMENT, **_documented(schemas.Stretch, 404, 422))
    async def read_document(
        collection_id: CollectionId,
        name: Name,
        start: Annotated[int, fastapi.Query(ge=0, description="The first offset.")] = 0,
        length: Annotated[
            int, fastapi.Query(ge=0, le=MAX_STRETCH_CHARS, description="How many characters.")
        ] = MAX_STRETCH_CHARS,
    ) -> Response:
        """Gives a part of a document's text, which is what an answer's offsets count in."""
        document = store.get(collection_id).document(name)
        text = document.text[start : start + length]
        return AsciiJSON({"text": text, "page_starts": document.page_starts})

    @app.delete(_DOCUMENT, status_code=204, **_documented(None, 404, 422))
    async def remove_document(collection_id: CollectionId, name: Name) -> None:
        """Removes a document from a collection."""
        store.put(collection_id, store.get(collection_id).without_document(name))

    @app.delete(
        "/collections/{collection_id}/documents", status_code=204, **_documented(None, 404, 422)
    )
    async def remove_documents(collection_id: CollectionId) -> None:
        """Empties a collection."""
        store.get(collection_id)
        store.put(collection_id, DocumentSet({}))
