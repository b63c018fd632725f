"""Finding an answer in its context when the offset is absent or wrong."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple
from unicodedata import normalize

from gebidaf.data.tokens import split_words

Span = tuple[int, int]

_NEARBY_CHARS = 100
_SLIP_CHARS = 2
_MOST_CANDIDATES = 200
_FUNCTION_WORDS = frozenset(split_words("a an the is are was were do does did of in on to ? , ."))
_LETTER = r"[^\W\d_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"  # of a script that has spaces
_IN_NUMBER = re.compile(r"(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_IN_TOKEN = re.compile(rf"{_IN_NUMBER.pattern}|(?<=\d|{_LETTER})(?:\d|{_LETTER})")
_IN_WORD = re.compile(rf"{_IN_NUMBER.pattern}|(?<={_LETTER})(?!s\b){_LETTER}")
"""Unlike a token, a word may end before a unit or a plural: 5km, 1960s, bells."""


def _utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _utf8_bytes(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))


class Location(NamedTuple):
    start: int
    end: int
    rivals: int = 0
    """The other occurrences, if the file gives no offset to choose by."""


def locate(text: str, stated: int | None, context: str, question: str) -> Location | None:
    """Where `text` stands in `context`. A negative offset is a placeholder, and counts as none."""
    if stated is not None and stated >= 0 and context.startswith(text, stated):
        return Location(stated, stated + len(text))
    exact = _exact_spans(text, context)
    if stated is not None and stated >= 0:
        if span := _counted_otherwise(exact, stated, context):
            return Location(*span)
        # An offset that is nearly right may point into a word, but not into a number.
        slipped = [span for span in exact if abs(span[0] - stated) <= _SLIP_CHARS]
        spans = _outside(_IN_NUMBER, slipped, context) or _candidates(text, exact, context)
        return Location(*min(spans, key=lambda span: abs(span[0] - stated))) if spans else None
    spans = _candidates(text, exact, context)
    if len(spans) < 2:
        return Location(*spans[0]) if spans else None
    asked = set(split_words(question.lower())) - _FUNCTION_WORDS
    best = max(spans[:_MOST_CANDIDATES], key=lambda span: _closeness(span, context, asked))
    return Location(*best, len(spans) - 1)


def _counted_otherwise(spans: list[Span], stated: int, context: str) -> Span | None:
    """The span that starts at `stated` for a tool with other units or other line ends."""
    for unit, line_end in product((len, _utf16_units, _utf8_bytes), (None, "\n", "\r\n")):
        offset = partial(_offset_of, context=context, unit=unit, line_end=line_end)
        index = bisect_left(spans, stated, key=offset)
        if index < len(spans) and offset(spans[index]) == stated:
            return spans[index]
    return None


def _offset_of(span: Span, context: str, unit: Callable[[str], int], line_end: str | None) -> int:
    before = context[: span[0]]
    return unit(before.replace("\r\n", "\n").replace("\n", line_end) if line_end else before)


def _candidates(text: str, exact: list[Span], context: str) -> list[Span]:
    """The best kind of occurrence that there is. One inside another word or number is none."""
    return (
        _outside(_IN_TOKEN, exact, context)
        or _outside(_IN_TOKEN, _loose_spans(text, context), context)
        or _outside(_IN_WORD, exact, context)
    )


def _outside(inside: re.Pattern[str], spans: list[Span], context: str) -> list[Span]:
    return [span for span in spans if not any(inside.match(context, edge) for edge in span)]


def _closeness(span: Span, context: str, asked: set[str]) -> float:
    """Each word of the question counts once, and the more the nearer it stands to the span."""
    start, end = span
    before = split_words(context[max(start - _NEARBY_CHARS, 0) : start].lower())[::-1]
    after = split_words(context[end : end + _NEARBY_CHARS].lower())
    distances: dict[str, int] = {}
    for side in (before, after):
        for distance, word in enumerate(side, 1):
            if word in asked:
                distances[word] = min(distance, distances.get(word, distance))
    return sum(distance**-0.5 for distance in distances.values())


def _exact_spans(text: str, context: str) -> list[Span]:
    spans = []
    start = context.find(text)
    while start >= 0:
        spans.append((start, start + len(text)))
        start = context.find(text, start + 1)
    return spans


def _loose_spans(text: str, context: str) -> list[Span]:
    """Occurrences that differ only in letter case, blanks, or the form of quotes and numbers."""
    spellings = dict.fromkeys([text, normalize("NFC", text), normalize("NFD", text)])
    pattern = "|".join(r"\s+".join(map(re.escape, one.split())) for one in spellings)
    pattern = re.sub("['\u2018\u2019]", "['\u2018\u2019]", pattern)
    pattern = re.sub('["\u201c\u201d]', '["\u201c\u201d]', pattern)
    if number := re.fullmatch(r"([1-9]\d{0,17})(?:\.0)?", text):  # as a spreadsheet stores it
        pattern = f"{int(number[1]):,}".replace(",", ",?")
    return [match.span() for match in re.finditer(pattern, context, re.IGNORECASE)]
