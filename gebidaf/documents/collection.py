"""Many documents to ask at once. Of a large collection, only what BM25 ranks best is read."""

import os
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from gebidaf.config import MAX_COLLECTION_CHARS, MAX_DOCUMENT_CHARS
from gebidaf.documents.document import Document
from gebidaf.errors import InputError
from gebidaf.files import read_text

READ_WHOLE_CHARS = 200_000
_CHUNK_CHARS = 800
_CHUNKS_READ = 24
_MARGIN_CHARS = 200
_SUFFIXES = (".txt", ".md")
_TERM = re.compile(r"\w{1,64}")


class Excerpt(NamedTuple):
    document: int
    start_char: int
    end_char: int


class Collection:
    """Keep one to ask several questions: its index is built once."""

    def __init__(self, texts: Sequence[str], names: Sequence[str] | None = None) -> None:
        for index, text in enumerate(texts):
            name = (
                names[index] if names else f"passage {index}" if len(texts) > 1 else "the context"
            )
            if not isinstance(text, str):
                raise InputError(f"{name} should be text, not {type(text).__name__}")
            if len(text) > MAX_DOCUMENT_CHARS:
                raise InputError(f"{name} is over the limit of {MAX_DOCUMENT_CHARS:,} characters")
        self.texts = texts
        self.names = names
        self.size = _checked_size(sum(map(len, texts)))
        self.documents = [Document(names[i] if names else None, t) for i, t in enumerate(texts)]
        self.skipped: list[tuple[str, str]] = []

    @classmethod
    def from_documents(
        cls, documents: Sequence[Document], skipped: Sequence[tuple[str, str]] = ()
    ) -> "Collection":
        """`skipped` holds the name and the reason for each file that could not be read."""
        collection = cls([one.text for one in documents], [one.name or "" for one in documents])
        collection.documents, collection.skipped = list(documents), list(skipped)
        return collection

    @classmethod
    def from_path(cls, path: str | Path) -> "Collection":
        """One text file, or the .txt and .md files in and below a folder, hidden ones aside."""
        files = [Path(path)]
        if files[0].is_dir():
            files = []
            for folder, subfolders, names in os.walk(path):
                subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
                visible = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
                files += [f for f in visible if f.suffix.lower() in _SUFFIXES and f.is_file()]
            if not files:
                raise InputError(f"{path} holds no .txt or .md files")
        texts, size = [], 0
        for file in files:
            texts.append(read_text(file, 4 * MAX_DOCUMENT_CHARS))
            if "\0" in texts[-1] or texts[-1].startswith(("%PDF-", "{\\rtf")):
                raise InputError(f"{file} is not plain text; save it as a .txt file")
            size = _checked_size(size + len(texts[-1]))
        return cls(texts, [str(file) for file in files])

    def excerpts(self, question: str) -> list[Excerpt]:
        """What to read for `question`, in order and without overlaps."""
        if len(self.texts) == 1 or self.size <= READ_WHOLE_CHARS:
            return [Excerpt(index, 0, len(text)) for index, text in enumerate(self.texts)]
        merged: list[Excerpt] = []
        for document, start, end in sorted(self._index.best(question)):
            text = self.texts[document]
            start = _boundary(text, start - _MARGIN_CHARS, start) if start else 0
            end = _boundary(text, end, end + _MARGIN_CHARS)
            if merged and merged[-1].document == document and merged[-1].end_char >= start:
                start = merged.pop().start_char
            merged.append(Excerpt(document, start, end))
        return merged

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self.texts)


def _checked_size(characters: int) -> int:
    if characters > MAX_COLLECTION_CHARS:
        raise InputError(f"the collection is over the limit of {MAX_COLLECTION_CHARS:,} characters")
    return characters


def _boundary(text: str, lowest: int, highest: int) -> int:
    """The last end of a line, else of a sentence, else of a word, between two offsets."""
    if highest >= len(text):
        return len(text)
    for separator in ("\n", ". ", " "):
        if (found := text.rfind(separator, max(lowest, 0), highest - 1)) >= 0:
            return found + len(separator)
    return highest


class _Index:
    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s
        from nltk.stem.snowball import EnglishStemmer

        self._stem = lru_cache(2**20)(EnglishStemmer().stem)
        self._chunks = []
        for document, text in enumerate(texts):
            start = 0
            while start < len(text):
                end = _boundary(text, start + _CHUNK_CHARS // 2, start + _CHUNK_CHARS)
                self._chunks.append(Excerpt(document, start, end))
                start = end
        terms = [self._terms(texts[document][start:end]) for document, start, end in self._chunks]
        self._bm25: Any = bm25s.BM25()
        self._bm25.index([*terms, [" "]], show_progress=False)  # it cannot index nothing

    def _terms(self, text: str) -> list[str]:
        return list(map(self._stem, _TERM.findall(text.lower())))

    def best(self, question: str) -> list[Excerpt]:
        scores = self._bm25.get_scores([*self._terms(question), " "])[:-1]
        return [self._chunks[index] for index in (-scores).argsort(kind="stable")[:_CHUNKS_READ]]
