"""Texts to ask questions of, and the choice of what in them a reader reads."""

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path

from gebidaf.config import MAX_COLLECTION_CHARS, MAX_DOCUMENT_CHARS
from gebidaf.documents.document import Document
from gebidaf.documents.excerpts import Excerpt, joined
from gebidaf.documents.index import Analysis, Index, analyse
from gebidaf.documents.repeats import without_repeats
from gebidaf.errors import InputError

logger = logging.getLogger(__name__)

READ_WHOLE_CHARS = 32_000
"""About 5,000 words. Anything longer is screened."""
SCREENED_CHARS = 18_000
"""How much the screen lets through for a question."""

PathLike = str | os.PathLike[str]


class Collection:
    """Keep one to ask several questions: its index is built once."""

    def __init__(self, texts: str | Iterable[str], names: Iterable[str] | None = None) -> None:
        self.texts = passages_of(texts)
        self.names = None if names is None else [names] if isinstance(names, str) else list(names)
        if self.names and len(self.names) != len(self.texts):
            raise InputError(f"there are {len(self.names)} names for {len(self.texts)} texts")
        for number, text in enumerate(self.texts):
            if problem := _problem_with(text):
                unnamed = f"passage {number}" if len(self.texts) > 1 else "the context"
                raise InputError(f"{self.names[number] if self.names else unnamed} {problem}")
        self.size = _checked_size(sum(map(len, self.texts)))
        self.documents = [
            Document(self.names[number] if self.names else None, text)
            for number, text in enumerate(self.texts)
        ]
        self.skipped: list[tuple[str, str]] = []
        """The path and the reason for each file or folder that was not read."""
        self._stored_analyses: dict[int, Analysis] = {}

    @classmethod
    def from_documents(
        cls, documents: Iterable[Document], skipped: Iterable[tuple[str, str]] = ()
    ) -> "Collection":
        documents = list(documents)
        collection = cls([one.text for one in documents], [one.name or "" for one in documents])
        collection.documents, collection.skipped = documents, list(skipped)
        return collection

    @classmethod
    def from_path(
        cls,
        path: PathLike | Iterable[PathLike],
        index_dir: PathLike | None = None,
        progress: bool = False,
    ) -> "Collection":
        """A file, the files in and below a folder, hidden ones aside, or a list of either.

        What is named must be readable. A file within a folder that is not goes into `skipped`.
        With `index_dir` the texts and their index are kept there, and only changed files are read.
        """
        from gebidaf.documents.folders import load_paths

        paths = [path] if isinstance(path, str | os.PathLike) else path
        named = [str(Path(one)) for one in paths]
        required = set(named)
        documents: list[Document] = []
        analyses, skipped, size = {}, [], 0
        with closing(load_paths(named, Path(index_dir) if index_dir else None, progress)) as files:
            for name, found in files:
                if isinstance(found, str):
                    if name in required:
                        raise InputError(f"{name}: {found}")
                    skipped.append((name, found))
                    continue
                size = _checked_size(size + len(found.document.text))
                if found.analysis:
                    analyses[len(documents)] = found.analysis
                documents.append(found.document)
        if named and not documents:
            example = " ({}: {})".format(*skipped[0]) if skipped else ""
            raise InputError(f"{', '.join(named)} holds no file that can be read{example}")
        for name, reason in skipped:
            logger.warning("skipped %s: %s", name, reason)
        collection = cls.from_documents(documents, skipped)
        collection._stored_analyses = analyses
        return collection

    def excerpts(self, question: str, read_all: bool = False) -> list[Excerpt]:
        """What to read for `question`, in order, without overlaps and without repeats."""
        if read_all or self.size <= READ_WHOLE_CHARS or self._index.size <= READ_WHOLE_CHARS:
            return self._everything
        chosen: dict[str, Excerpt] = {}
        size = 0
        for chunk in self._index.ranked(question):
            text = self.texts[chunk.document][chunk.start_char : chunk.end_char]
            if chosen.setdefault(text, chunk) is chunk:
                size += chunk.size
                if size >= SCREENED_CHARS:
                    break
        return without_repeats(self.texts, joined(chosen.values()))

    @cached_property
    def _originals(self) -> list[int]:
        """The numbers of the documents that are no copy of an earlier one."""
        firsts: dict[str, int] = {}
        for number, text in enumerate(self.texts):
            firsts.setdefault(text.strip(), number)
        return list(firsts.values())

    @cached_property
    def _everything(self) -> list[Excerpt]:
        whole = [Excerpt(number, 0, len(self.texts[number])) for number in self._originals]
        return without_repeats(self.texts, whole)

    @cached_property
    def _index(self) -> Index:
        stored, self._stored_analyses = self._stored_analyses, {}
        return Index({n: stored.get(n) or analyse(self.texts[n]) for n in self._originals})


def passages_of(texts: object) -> list[str]:
    """One text is one passage, and so is anything else that is no list of them, to be refused."""
    is_table = isinstance(texts, Mapping) or hasattr(texts, "columns")
    if isinstance(texts, Iterable) and not isinstance(texts, str | bytes) and not is_table:
        return list(texts)
    return [texts]  # type: ignore[list-item]


def _problem_with(text: object) -> str | None:
    if not isinstance(text, str):
        return f"should be text, not {type(text).__name__}"
    if len(text) > MAX_DOCUMENT_CHARS:
        return f"is over the limit of {MAX_DOCUMENT_CHARS:,} characters"
    return None


def _checked_size(characters: int) -> int:
    if characters > MAX_COLLECTION_CHARS:
        raise InputError(f"the collection is over the limit of {MAX_COLLECTION_CHARS:,} characters")
    return characters
