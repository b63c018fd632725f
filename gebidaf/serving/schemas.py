"""What requests and replies hold, and how a request's body becomes a `Query`."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gebidaf.config import MAX_QUESTION_CHARS, MAX_TOP_K
from gebidaf.errors import InputError

MAX_PASSAGES = 100_000
NOT_JSON = "the body must be one JSON object in UTF-8, sent with Content-Type: application/json"

_MAX_JSON_VALUES = MAX_PASSAGES + 20  # the rest is room for the other fields

EXAMPLES: dict[str, dict[str, Any]] = {
    "Query": {"question": "When did it open?", "context": "It opened in 1911."},
    "Answers": {
        "answers": [
            {"text": "1911", "start": 13, "end": 17, "score": 0.9}
            | {"sentence": "It opened in 1911.", "line": 1, "page": None}
        ]
    },
    "Contents": {"id": "Zk3vQ8t1mB0yXw5LrN7aUg", "documents": [], "skipped": []},
    "Health": {"status": "ready"},
    "Stretch": {"text": "Safety notes", "page_starts": [0, 2210]},
    "Summary": {"name": "manual.pdf", "characters": 4821, "pages": 2},
}
"""For the API's reference, by the name of the schema."""


class Query(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [EXAMPLES["Query"]]}
    )

    question: str = Field(description=f"At most {MAX_QUESTION_CHARS:,} characters.")
    context: str | Annotated[list[str], Field(fail_fast=True)] | None = Field(
        None, description=f"A text, or a list of at most {MAX_PASSAGES:,} passages."
    )
    collection: str | None = Field(
        None,
        description="A collection's id, in place of a context. With neither, the documents that "
        "the server was started with are asked.",
    )
    top_k: int = Field(1, ge=1, le=MAX_TOP_K, description="How many answers, at most.")
    min_score: float | None = Field(
        None, ge=0, le=1, description="Replaces the model's own threshold; 0 always answers."
    )
    read_all: bool = Field(False, description="Read all of a long text, not only its likely parts.")
    attention: bool = Field(False, description="Add the attention round the best answer.")


class Span(BaseModel):
    text: str = Field(description="The context from start to end.")
    start: int = Field(description="In code points, not UTF-16 units.")
    end: int = Field(description="Exclusive.")
    score: float = Field(description="A probability.")
    sentence: str = Field(description="The text round the answer.")
    line: int = Field(description="The line that the answer starts on, from 1.")
    page: int | None = Field(description="From 1, in a document that has pages.")
    passage: int | None = Field(None, description="Index into a list of passages or documents.")
    source: str | None = Field(None, description="The document's name, in a collection.")


class HeatMap(BaseModel):
    question_words: list[str] = Field(description="The question, as the model splits it.")
    context_words: list[str] = Field(description="Up to 80 words round the best answer.")
    offsets: list[list[int]] = Field(description="The start and end of each context word.")
    weights: list[list[float]] = Field(description="A row for each question word; it sums to 1.")


class Answers(BaseModel):
    answers: list[Span] = Field(description="Best first; empty if there is no answer.")
    attention: HeatMap | None = Field(None, description="If asked for, and there is an answer.")


class Summary(BaseModel):
    name: str = Field(description="Unique in its collection.")
    characters: int = Field(description="The length of the document's text.")
    pages: int | None = Field(description="How many, in a document that has pages.")


class Skipped(BaseModel):
    name: str = Field(description="A file or folder.")
    reason: str = Field(description="Why it was not read.")


class Contents(BaseModel):
    id: str = Field(description="A secret: whoever has it can read and change the collection.")
    documents: list[Summary] = Field(description="In the order that `passage` counts in.")
    skipped: list[Skipped] = Field(description="What the server could not read when it started.")


class Stretch(BaseModel):
    text: str = Field(description="The part of the document's text that was asked for.")
    page_starts: list[int] = Field(description="The offset of each page in the whole text.")


class Health(BaseModel):
    status: str = Field(description="Always `ready`.")


class Problem(BaseModel):
    detail: str = Field(description="One line that says what is wrong.")


def parse_query(body: bytes) -> Query:
    """Refuses with one line that, unlike FastAPI's own, does not send the whole document back."""
    if _has_too_many_values(body):
        raise InputError(f"the body holds more values than the limit of {MAX_PASSAGES:,} passages")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        raise InputError(NOT_JSON) from None
    if not isinstance(fields, dict):
        raise InputError(NOT_JSON)
    for name in fields:  # pydantic would build an error for each unknown field
        if name not in Query.model_fields:
            raise InputError(f"{name:.60}: no such field; use {', '.join(Query.model_fields)}")
    try:
        return Query.model_validate(fields)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
    name = problem["loc"][0]
    message = "should be a text or a list of texts" if name == "context" else problem["msg"]
    raise InputError(f"{name}: {message}")


def _has_too_many_values(body: bytes) -> bool:
    """Counts before parsing, since a parsed value can take twenty times the bytes of its JSON."""

    def count_values(text: bytes) -> int:
        return sum(map(text.count, (b",", b"[", b"{")))

    if len(body) <= _MAX_JSON_VALUES or count_values(body) <= _MAX_JSON_VALUES:
        return False
    if not (encoding := json.detect_encoding(body)).startswith("utf-8"):
        body = body.decode(encoding, "replace").encode()  # in UTF-16 a quote's byte is ambiguous
    # Commas and brackets inside strings do not count. Without escapes, quotes delimit the strings.
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 2 * _MAX_JSON_VALUES:
        return True
    return count_values(b"".join(unescaped.split(b'"')[::2])) > _MAX_JSON_VALUES
