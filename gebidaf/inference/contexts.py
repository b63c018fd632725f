"""Contexts and rows as users' programs hold them, turned into collections and pairs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from gebidaf.config import MAX_DOCUMENT_CHARS
from gebidaf.documents.collection import READ_WHOLE_CHARS, Collection, passages_of
from gebidaf.errors import InputError

Context = str | os.PathLike[str] | Iterable[str] | Iterable[os.PathLike[str]] | Collection
Row = tuple[str, Context] | Mapping[str, Any]

_FIELDS = ("question", "context")
_LONG_CONTEXTS_KEPT = 4


class Collections:
    """Makes collections of contexts, and keeps those of the last few long texts with their indexes.

    A context is known by what it holds and not by its identity, since a caller may refill a list.
    """

    def __init__(self) -> None:
        self._recent: Callable[[Any], Collection] = lru_cache(_LONG_CONTEXTS_KEPT)(Collection)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled reader carries none of the texts that it has read."""
        return Collections, ()

    def of(self, context: Context, seen: dict[tuple[Any, ...], Collection]) -> Collection:
        """`seen` holds the contexts of one call. Files are kept only there, as they may change."""
        if isinstance(context, Collection):
            return context
        parts: tuple[Any, ...] = tuple(passages_of(context))
        is_text = all(isinstance(part, str) for part in parts)
        if not is_text and not all(isinstance(part, os.PathLike) for part in parts):
            return Collection(parts)  # which names the part that is no text
        if parts not in seen:
            if not is_text:
                seen[parts] = Collection.from_path(parts)
            elif READ_WHOLE_CHARS < sum(map(len, parts)) <= MAX_DOCUMENT_CHARS:
                seen[parts] = self._recent(parts)
            else:
                seen[parts] = Collection(parts)
        return seen[parts]


def rows_of(table: Any) -> Iterator[Any]:
    """The rows of an iterable, or of a DataFrame or a dictionary of columns."""
    if isinstance(table, Mapping) or hasattr(table, "columns"):
        columns = [passages_of(column) for column in _fields_of(table)]
        if len(columns[0]) != len(columns[1]):
            raise InputError("the question and context columns differ in length")
        return zip(*columns, strict=True)
    if isinstance(table, str) or not isinstance(table, Iterable):
        raise InputError(f"expected rows of a question and a context, not {type(table).__name__}")
    return iter(table)


def pair_of(row: Any) -> tuple[Any, Any]:
    """The question and context of a pair, a dictionary, or an object with those attributes."""
    if hasattr(row, "question") and hasattr(row, "context"):
        return row.question, row.context
    if isinstance(row, Mapping):
        return _fields_of(row)
    if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2:
        raise InputError("expected a (question, context) pair, or a dictionary with those keys")
    question, context = row
    return question, context


def _fields_of(source: Any) -> tuple[Any, Any]:
    names = getattr(source, "columns", source)
    for name in _FIELDS:
        if name not in names:
            raise InputError(f"there is no {name!r} among {list(names)!s:.100}")
    return source["question"], source["context"]
