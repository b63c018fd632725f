"""The bodies of the API's replies."""

import json
from typing import Any

from starlette.responses import JSONResponse

from gebidaf import Collection, Reader
from gebidaf.documents.document import Document
from gebidaf.errors import InputError
from gebidaf.serving.schemas import Query, Span
from gebidaf.serving.store import DocumentSet


class AsciiJSON(JSONResponse):
    """Escapes all but ASCII, so that half a surrogate pair in a request can be sent back."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def answers(reader: Reader, query: Query, context: str | list[str] | DocumentSet) -> AsciiJSON:
    names = None
    if isinstance(context, DocumentSet):
        if not context.documents:
            raise InputError("context: there is none, and no document to ask in its place")
        texts, names = context.collection, list(context.documents)
    else:
        texts = Collection([context] if isinstance(context, str) else context)
    found = reader.answer(query.question, texts, query.top_k, query.min_score, query.read_all)
    fields = [name for name, field in Span.model_fields.items() if field.is_required()]
    spans = [
        {name: getattr(answer, name) for name in fields}
        | ({} if isinstance(context, str) else {"passage": answer.passage})
        | ({"source": names[answer.passage]} if names else {})
        for answer in found
    ]
    reply: dict[str, Any] = {"answers": spans}
    if query.attention and found:
        text = texts.texts[found[0].passage]
        reply["attention"] = reader.attention(query.question, text, found[0].start)._asdict()
    return AsciiJSON(reply)


def summary(name: str, document: Document) -> dict[str, Any]:
    pages = len(document.page_starts) or None
    return {"name": name, "characters": len(document.text), "pages": pages}


def contents(collection_id: str, documents: DocumentSet) -> dict[str, Any]:
    return {
        "id": collection_id,
        "documents": [summary(*entry) for entry in documents.documents.items()],
        "skipped": [{"name": name, "reason": reason} for name, reason in documents.skipped],
    }
