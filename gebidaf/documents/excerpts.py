"""Stretches of documents, and the chunks that a text is cut into for ranking."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

CHUNK_CHARS = 500
# Each pattern ends at the last break of its kind. The best kind of break comes first.
_BREAKS = [
    re.compile(f".*(?:{pattern})", re.DOTALL)
    for pattern in (r"\n[ \t\r]*\n", r"[.?!:|][\"')]?(?:\r?\n| (?=[^a-z]))", r"\n", r"\s")
]


class Excerpt(NamedTuple):
    document: int
    start_char: int
    end_char: int

    @property
    def size(self) -> int:
        return self.end_char - self.start_char


def last_break(text: str, lowest: int, highest: int) -> int:
    """The last end of a paragraph, else of a sentence, a line or a word, between two offsets."""
    if highest >= len(text):
        return len(text)
    for pattern in _BREAKS:
        if found := pattern.match(text, max(lowest, 0), highest):
            return found.end()
    return highest


def chunks_of(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > CHUNK_CHARS:
        cut = last_break(text, start + CHUNK_CHARS // 3, start + CHUNK_CHARS)
        yield start, cut
        start = cut
    yield start, end


def joined(chunks: Iterable[Excerpt]) -> list[Excerpt]:
    """The chunks in order, with those that follow one another made into one excerpt."""
    excerpts: list[Excerpt] = []
    for document, start, end in sorted(chunks):
        if excerpts and (excerpts[-1].document, excerpts[-1].end_char) == (document, start):
            start = excerpts.pop().start_char
        excerpts.append(Excerpt(document, start, end))
    return excerpts
