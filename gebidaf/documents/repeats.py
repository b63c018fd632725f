"""Finds text that repeats earlier text at length.

Copies of an answer would share its probability between them, and crowd other text out of what is
read. So a reader reads only the first copy.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from gebidaf.documents.excerpts import Excerpt, last_break

_SHORTEST_REPEAT_CHARS = 300
_KEY_CHARS = 48
_LEAD_IN_CHARS = 200
_SENTENCE_START = re.compile(r"(?:[.?!]\s|\n)\s*")


def without_repeats(texts: Sequence[str], excerpts: Iterable[Excerpt]) -> list[Excerpt]:
    """What is left of the excerpts, in their order."""
    earlier: dict[int, tuple[str, int]] = {}
    left = []
    for document, shift, end in excerpts:
        text, start = texts[document][shift:end], 0
        for repeat_start, repeat_end in _repeats(text, earlier):
            left.append(Excerpt(document, shift + start, shift + repeat_start))
            start = repeat_end
        left.append(Excerpt(document, shift + start, end))
    return [excerpt for excerpt in left if excerpt.size]


def _repeats(text: str, earlier: dict[int, tuple[str, int]]) -> Iterator[tuple[int, int]]:
    """Looks up how each sentence begins among the `earlier` ones, and extends a match both ways."""
    position = covered = 0
    # A text that is pasted again and again may have no sentence ends to go by.
    second_copy = text.find(text[:_KEY_CHARS], 1)
    while position < len(text):
        key = hash(text[position : position + _KEY_CHARS])
        if key in earlier:
            source, origin = earlier[key]
            ahead = _matching(source, origin, text, position, len(text) - position, 1)
            behind = _matching(source, origin, text, position, min(origin, position - covered), -1)
            if ahead + behind >= _SHORTEST_REPEAT_CHARS:
                covered = position + ahead
                start, end = _trimmed(text, position - behind, covered, behind == origin)
                if start < end:
                    yield start, end
                position = max(position, covered - 1)
        else:
            earlier[key] = text, position
        following = _SENTENCE_START.search(text, position)
        next_position = following.end() if following else len(text)
        position = second_copy if position < second_copy < next_position else next_position


def _matching(source: str, origin: int, text: str, position: int, most: int, way: int) -> int:
    """How many characters are the same from the two offsets on (way 1) or back (way -1)."""
    length, step = 0, _KEY_CHARS
    while step := min(step, most - length):
        shift = length if way > 0 else -length - step
        piece = text[position + shift : position + shift + step]
        if source.startswith(piece, origin + shift):
            length, step = length + step, 2 * step
        else:
            step //= 2
    return length


def _trimmed(text: str, start: int, end: int, is_from_start: bool) -> tuple[int, int]:
    """Leaves the new text on either side of a repeat the words that it needs to be understood."""
    if not is_from_start:
        rest_of_sentence = _SENTENCE_START.search(text, max(start - 2, 0), end)
        start = max(rest_of_sentence.end(), start) if rest_of_sentence else end
    if text[end : end + _LEAD_IN_CHARS].strip():
        end = last_break(text, end - _LEAD_IN_CHARS, end - _LEAD_IN_CHARS // 2)
    return start, end
