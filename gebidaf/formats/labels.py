"""Finding an answer in its context when the offset is absent or wrong."""

import re

from gebidaf.data.tokens import split_words

_NEARBY_CHARS = 100
_MOST_CANDIDATES = 200


def locate(text: str, stated: int | None, context: str, question: str) -> tuple[int, int] | None:
    """Where `text` stands in `context`: the occurrence nearest to `stated`, if there is one."""
    if stated is not None and stated >= 0 and context.startswith(text, stated):
        return stated, stated + len(text)
    spans = _exact_spans(text, context) or _loose_spans(text, context)
    if not spans:
        return None
    if stated is not None and stated >= 0:
        return min(spans, key=lambda span: abs(span[0] - stated))
    asked = set(split_words(question.lower()))

    def fit(span: tuple[int, int]) -> tuple[bool, int]:
        start, end = span
        whole_words = not (context[start - 1 : start].isalnum() or context[end : end + 1].isalnum())
        nearby = context[max(start - _NEARBY_CHARS, 0) : end + _NEARBY_CHARS]
        return whole_words, len(asked.intersection(split_words(nearby.lower())))

    return max(spans[:_MOST_CANDIDATES], key=fit) if len(spans) > 1 else spans[0]


def _exact_spans(text: str, context: str) -> list[tuple[int, int]]:
    spans = []
    start = context.find(text)
    while start >= 0:
        spans.append((start, start + len(text)))
        start = context.find(text, start + 1)
    return spans


def _loose_spans(text: str, context: str) -> list[tuple[int, int]]:
    """Whole-word occurrences that differ only in letter case, blanks or the style of quotes."""
    pattern = r"\s+".join(map(re.escape, text.split()))
    pattern = re.sub("['\u2018\u2019]", "['\u2018\u2019]", pattern)
    pattern = re.sub('["\u201c\u201d]', '["\u201c\u201d]', pattern)
    return [match.span() for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", context, re.I)]
