"""Clients' collections of documents: in memory, within bounds, and each behind a secret id."""

import os
import secrets
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from cachetools import TTLCache
from starlette.exceptions import HTTPException

from gebidaf import Collection
from gebidaf.documents.document import Document
from gebidaf.errors import InputError

MAX_CHARS_STORED = 100_000_000
MAX_CHARS_OF_A_CLIENT = 30_000_000
IDLE_SECONDS = 4 * 3600

_ENTRY_CHARS = 2_000
"""What a collection or a document counts beside its text, so that empty ones are bounded too."""
_PAGE_CHARS = 10


class DocumentSet:
    """Documents by name. A change makes a new set, so a question being read is not disturbed."""

    def __init__(
        self, documents: Mapping[str, Document], skipped: Sequence[tuple[str, str]] = ()
    ) -> None:
        self.documents = documents
        self.skipped = skipped

    @classmethod
    def from_collection(cls, collection: Collection, path: Path) -> "DocumentSet":
        """Names start at `path`, so that clients do not learn the folders above it."""
        folder = path if path.is_dir() else path.parent

        def short(name: str | Path) -> str:
            relative = Path(os.path.relpath(name, folder)).as_posix()
            return relative.encode(errors="backslashreplace").decode()

        served = cls(
            {short(document.name or "text"): document for document in collection.documents},
            [(short(name), reason) for name, reason in collection.skipped],
        )
        served.collection = collection
        return served

    @cached_property
    def collection(self) -> Collection:
        return Collection.from_documents(list(self.documents.values()))

    @cached_property
    def size(self) -> int:
        return sum(
            _ENTRY_CHARS + len(document.text) + _PAGE_CHARS * len(document.page_starts)
            for document in self.documents.values()
        )

    def document(self, name: str) -> Document:
        if name not in self.documents:
            raise HTTPException(404, f"the collection has no document {name!r:.100}")
        return self.documents[name]

    def with_document(self, name: str, document: Document) -> "DocumentSet":
        return DocumentSet({**self.documents, name: document}, self.skipped)

    def without_document(self, name: str) -> "DocumentSet":
        self.document(name)
        kept = {other: document for other, document in self.documents.items() if other != name}
        return DocumentSet(kept, self.skipped)


class Store:
    """Forgets a collection when it has been idle for long, or to make room for newer ones."""

    def __init__(self, served: DocumentSet) -> None:
        self.served = served
        """What the server was started with. Each collection begins as this, and shares it."""
        self._sets: TTLCache[str, DocumentSet] = TTLCache(
            MAX_CHARS_STORED, IDLE_SECONDS, getsizeof=self._cost
        )
        self._lock = threading.Lock()

    def create(self) -> str:
        collection_id = secrets.token_urlsafe(16)
        self.put(collection_id, self.served)
        return collection_id

    def get(self, collection_id: str) -> DocumentSet:
        with self._lock:
            if (found := self._sets.get(collection_id)) is None:
                raise HTTPException(404, "there is no such collection, or it has expired")
            self._sets[collection_id] = found  # this restarts its idle time
        return found

    def put(self, collection_id: str, documents: DocumentSet) -> None:
        if self._cost(documents) > MAX_CHARS_OF_A_CLIENT:
            raise InputError(
                f"the collection would be over the limit of {MAX_CHARS_OF_A_CLIENT:,} characters"
            )
        with self._lock:
            self._sets[collection_id] = documents

    def _cost(self, documents: DocumentSet) -> int:
        return _ENTRY_CHARS + (0 if documents is self.served else documents.size)
