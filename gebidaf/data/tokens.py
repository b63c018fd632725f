"""The tokenizer. Saved models depend on it, so a change to it needs a new format version."""

import re
from array import array
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

PAD, NULL = 0, 1
NO_GAP, SPACE, WIDE_SPACE, NEW_LINE, INDENTED_LINE, BLANK_LINE, TEXT_START = range(7)
"""What stands before a token."""
GAP_KINDS = TEXT_START + 1

_IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"
_INVISIBLE = "\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff"
_LETTER = f"[^\\W_{_IDEOGRAPH}]"
_TOKEN = re.compile(
    "("
    r"\d{1,20}(?:[.,]\d{1,20}){1,8}"  # 1,234.5
    f"|{_LETTER}{{1,64}}(?:[\u0300-\u036f\xad]{{1,4}}{_LETTER}{{0,64}}){{0,16}}"  # with accents
    r"|['\u2019][sS]\b"
    f"|[^\\s{_INVISIBLE}]"
    ")"
)


def split_words(text: str) -> list[str]:
    return _TOKEN.findall(text)


def has_words(text: str) -> bool:
    return _TOKEN.search(text) is not None


def tokenize(text: str) -> tuple[list[str], np.ndarray]:
    """The words of `text`, and a (words, 2) array of their start and end offsets."""
    parts = _TOKEN.split(text)
    return parts[1::2], _offsets(parts)


def _offsets(parts: list[str]) -> np.ndarray:
    """`parts` is a text cut up as gap, word, gap, ..., word, gap."""
    edges = np.fromiter(map(len, parts), np.int32, len(parts)).cumsum(dtype=np.int32)
    return edges[:-1].reshape(-1, 2)


@lru_cache(1024)
def _gap_kind(gap: str) -> int:
    *ended_lines, last_line = f"{gap}.".splitlines()
    blanks = sum(map(str.isspace, last_line))
    if ended_lines:
        return BLANK_LINE if len(ended_lines) > 1 else INDENTED_LINE if blanks else NEW_LINE
    return WIDE_SPACE if blanks > 1 or "\t" in gap else SPACE if blanks else NO_GAP


def covering_tokens(offsets: np.ndarray, start_char: int, end_char: int) -> tuple[int, int]:
    """The first and last token of the smallest span that covers the characters."""
    start_token = offsets[:, 1].searchsorted(start_char, "right")
    return int(start_token), int(offsets[:, 0].searchsorted(end_char)) - 1


class Lexicon(dict[str, int]):
    """Numbers the distinct words in the order in which they are first looked up."""

    def __init__(self) -> None:
        super().__init__({"": PAD, "\0": NULL})

    def __missing__(self, word: str) -> int:
        self[word] = number = len(self)
        return number


class Texts:
    """Many texts, tokenized into one flat array. A token's index there is its name everywhere."""

    def __init__(self, texts: Iterable[str], lexicon: Lexicon) -> None:
        words, offsets, gaps, lengths = array("i"), bytearray(), bytearray(), []
        for text in texts:
            parts = _TOKEN.split(text)
            words.extend(map(lexicon.__getitem__, parts[1::2]))
            offsets += _offsets(parts).tobytes()
            lengths.append(len(parts) // 2)
            if lengths[-1]:
                gaps.append(TEXT_START)
                gaps.extend(map(_gap_kind, parts[2:-1:2]))
        # A closing pad token keeps every look-up legal, also where all texts are empty.
        words.append(PAD)
        offsets += bytes(8)
        gaps.append(TEXT_START)
        self.lengths = np.array(lengths, np.int64)
        self.firsts = self.lengths.cumsum() - self.lengths
        self.words = np.frombuffer(words, np.int32)
        self.gaps = np.frombuffer(gaps, np.uint8)
        self.offsets = np.frombuffer(offsets, np.int32).reshape(-1, 2)

    def tokens_of(self, text: int) -> slice:
        return slice(self.firsts[text], self.firsts[text] + self.lengths[text])

    def cover(self, text: int, start_char: int, end_char: int) -> tuple[int, int]:
        """`covering_tokens` for one text, as indices into the flat array."""
        tokens = self.tokens_of(text)
        start_token, end_token = covering_tokens(self.offsets[tokens], start_char, end_char)
        return int(tokens.start + start_token), int(tokens.start + end_token)
