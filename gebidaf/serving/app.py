"""The routes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader
from pydantic import BaseModel, ConfigDict, Field

from gebidaf import Reader, __version__
from gebidaf.config import MAX_QUESTION_CHARS, MAX_REQUEST_BYTES, MAX_TOP_K
from gebidaf.errors import InputError
from gebidaf.serving.guards import Guards

_STATIC = Path(__file__).parent / "static"
_LONG_CHARS = 100_000


class Query(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        json_schema_extra={
            "examples": [{"question": "When did it open?", "context": "It opened in 1911."}]
        },
    )

    question: str = Field(description=f"At most {MAX_QUESTION_CHARS:,} characters.")
    context: str | list[str] = Field(description="A text, or a list of passages.")
    top_k: int = Field(1, ge=1, le=MAX_TOP_K, description="How many answers, at most.")
    min_score: float | None = Field(
        None, ge=0, le=1, description="Replaces the model's own threshold; 0 always answers."
    )
    attention: bool = Field(False, description="Add the attention round the best answer.")


class Span(BaseModel):
    text: str = Field(description="The context from start to end.")
    start: int = Field(description="In code points, not UTF-16 units.")
    end: int = Field(description="Exclusive.")
    score: float = Field(description="A probability.")
    passage: int | None = Field(None, description="Index into the passages, if they are a list.")


class HeatMap(BaseModel):
    question_words: list[str]
    context_words: list[str]
    offsets: list[list[int]] = Field(description="The start and end of each context word.")
    weights: list[list[float]] = Field(description="A row for each question word; it sums to 1.")


class Answers(BaseModel):
    answers: list[Span] = Field(description="Best first; empty if there is no answer.")
    attention: HeatMap | None = Field(None, description="If asked for, and there is an answer.")


class Problem(BaseModel):
    detail: str = Field(description="What is wrong with the request.")


class _AsciiJSON(JSONResponse):
    """Escapes all but ASCII, so that half a surrogate pair in a request can be sent back."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def create_app(reader: Reader) -> FastAPI:
    app = FastAPI(title="gebidaf", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guards)
    app.mount("/static", StaticFiles(directory=_STATIC))
    # Long documents wait in their own line: they bound memory, and do not hold short ones up.
    lines = {True: anyio.CapacityLimiter(1), False: anyio.CapacityLimiter(2)}

    def refusal(describe: Callable[[Any], str]) -> Callable[[Request, Exception], JSONResponse]:
        return lambda request, error: _AsciiJSON({"detail": describe(error)}, 422)

    app.add_exception_handler(InputError, refusal(str))
    app.add_exception_handler(RequestValidationError, refusal(_first_problem))

    @app.post(
        "/answer",
        response_model=Answers,
        responses={
            413: {"model": Problem, "description": f"The body is over {MAX_REQUEST_BYTES:,} bytes"},
            422: {"model": Problem, "description": "The request is not valid"},
        },
    )
    async def answer(query: Query) -> JSONResponse:
        """Finds the spans of the context that answer the question."""
        size = (
            len(query.context) if isinstance(query.context, str) else sum(map(len, query.context))
        )
        line = lines[size > _LONG_CHARS]
        return _AsciiJSON(await anyio.to_thread.run_sync(_respond, reader, query, limiter=line))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Says that the model is ready, also while it reads."""
        return {"status": "ready"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    # FastAPI's own OpenAPI page loads its scripts from another host.
    templates = Environment(loader=PackageLoader("gebidaf.serving"), autoescape=True)
    reference = templates.get_template("docs.html").render(api=app.openapi())

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(reference)

    return app


def _respond(reader: Reader, query: Query) -> dict[str, Any]:
    answers = reader.answer(query.question, query.context, query.top_k, query.min_score)
    is_text = isinstance(query.context, str)
    names = [name for name in Span.model_fields if name != "passage" or not is_text]
    response: dict[str, Any] = {"answers": [{n: getattr(a, n) for n in names} for a in answers]}
    if query.attention and answers:
        text = (
            query.context if isinstance(query.context, str) else query.context[answers[0].passage]
        )
        response["attention"] = reader.attention(query.question, text, answers[0].start)._asdict()
    return response


def _first_problem(error: RequestValidationError) -> str:
    """One line that, unlike FastAPI's own, does not send the whole document back."""
    problem = error.errors()[0]
    if problem["type"] == "json_invalid" or len(problem["loc"]) < 2:
        return "the body must be one JSON object, sent with Content-Type: application/json"
    return f"{problem['loc'][1]!s:.100}: {problem['msg']}"
