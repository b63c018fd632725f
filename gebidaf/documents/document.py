"""A document's text, and where in it an offset stands."""

import re
from bisect import bisect_right
from dataclasses import dataclass

_SENTENCE_CHARS = 300
_ABBREVIATION = r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|No|vs))(?<!\b(?:Mrs|e\.g|i\.e))(?<!\bProf)"
_SENTENCE_END = re.compile(
    rf"(?:{_ABBREVIATION}\.|[?!])[\"'\u201d\u2019)\]]*\s+(?=[^a-z\s])"
    r"|\n[^\S\n]*\n"  # a blank line
    r"|\n(?=[^\S\n]*(?:[-*\u2022#|]|\d+[.)] |[A-Z][\w ]{0,30}: ))"  # an item, a row or a field
    r"|(?:(?<=\|)|(?<=\|\r))\n"
)


@dataclass(frozen=True)
class Document:
    name: str | None
    """The file's name or path, or None for a text that came from no file."""
    text: str
    page_starts: tuple[int, ...] = ()
    """The offset at which each page starts; empty for a format without pages."""

    def line_at(self, offset: int) -> int:
        """The number of the line that holds the offset, from 1."""
        line_feeds = self.text.count("\n", 0, offset)
        if line_feeds or "\n" in self.text:
            return line_feeds + 1
        return self.text.count("\r", 0, offset) + 1

    def page_at(self, offset: int) -> int | None:
        """The number of the page that holds the offset, from 1."""
        return bisect_right(self.page_starts, offset) or None


def sentence_around(text: str, start_char: int, end_char: int) -> tuple[int, int]:
    """The start and end of the sentences that hold a span, cut short if they are very long."""
    first = max(start_char - _SENTENCE_CHARS, 0)
    last = min(end_char + _SENTENCE_CHARS, len(text))
    for boundary in _SENTENCE_END.finditer(text, first, last):
        if boundary.end() <= start_char:
            first = boundary.end()
        elif boundary.end() >= end_char:
            last = boundary.end()
            break
    before, after = text[first:start_char], text[end_char:last]
    return start_char - len(before.lstrip()), end_char + len(after.rstrip())
