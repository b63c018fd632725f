"""All that a model knows about a word by its spelling. Saved models depend on these rules."""

import math
import re
import struct
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from zlib import crc32

import numpy as np

from gebidaf.data.corpus import TrainingCorpus
from gebidaf.errors import InputError
from gebidaf.tensor_files import pack_text, read_tensors, unpack_text, write_tensors
from gebidaf.vectors.word_table import MAX_PIECES, NO_ROW, WordTable

FILE_NAME = "vocabulary.safetensors"

ALPHABET_SIZE = 384
COMMON_WORDS = 1000
SUFFIX_BUCKETS = 1024
_SHAPES = re.compile(
    r"(\0)|(1\d{3}|20\d\d)|(\d\d?)|(\d+)|(\d[\d.,]*)|(\d.*)|(.*\d.*)|([.?!])|(\W.*)"
    r"|([A-Z])|([A-Z]+)|([A-Z][a-z]+)|([A-Z].*)|([a-z]+)|(.*)",
    re.DOTALL,
)
SENTENCE_END_SHAPE = 8
TAG_SIZES = (_SHAPES.groups + 1, SUFFIX_BUCKETS, COMMON_WORDS + 1)

WORD = np.dtype(
    [
        ("lower", np.uint32),  # hashes, for matching
        ("stem", np.uint32),
        ("rarity", np.float32),  # inverse document frequency, from 0 to 1
        ("tags", np.int32, 3),  # shape, suffix, and rank among the common words
        ("pieces", np.int32, MAX_PIECES),
    ]
)
_WORD_BYTES = struct.Struct(f"=2If{3 + MAX_PIECES}i")  # One `WORD`, quicker than through NumPy.
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\xad")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|s|ly|e|y)$")
_ACCENTS = re.compile("[\u0300-\u036f]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def normal_form(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _SURROGATES.sub("\ufffd", word).translate(_PLAIN))


def _unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", word))


def _stem(word: str) -> int:
    return crc32(_ENDING.sub("", _unaccented(word).lower())[:6].encode())


def characters(words: Iterable[str], word_len: int) -> np.ndarray:
    """(words, word_len) letters of a fixed alphabet: Latin-1, and buckets for the rest."""
    spelled = [normal_form(word).replace("\0", "\1") for word in words]
    points = np.array(spelled, f"U{word_len}").view(np.int32).reshape(-1, word_len)
    return np.where(points < 256, points, 256 + points % (ALPHABET_SIZE - 256))


class Vocabulary:
    def __init__(self, table: WordTable, common: list[str], rarity: dict[int, float]) -> None:
        self.table = table
        self.common = common
        self.rarity = rarity
        self._rank = {word: rank for rank, word in enumerate(common, 1)}
        self._describe = lru_cache(2**16)(self._describe_word)

    def __reduce__(self) -> tuple[object, ...]:
        return Vocabulary, (self.table, self.common, self.rarity)

    @classmethod
    def fit(cls, table: WordTable, corpus: TrainingCorpus) -> "Vocabulary":
        """Takes the common words from the training questions, and rarity from the passages."""
        words = [normal_form(word) for word in corpus.lexicon]
        asked: Counter[str] = Counter()
        for word, count in zip(words, np.bincount(corpus.questions.words).tolist(), strict=False):
            asked[word.lower()] += count
        common = [word for word, count in asked.most_common(COMMON_WORDS) if word and count > 1]

        stems = np.array([_stem(word) for word in words])
        passages = len(corpus.article)
        holders: Counter[int] = Counter()
        for passage in range(passages):
            held = corpus.passages.words[corpus.passages.tokens_of(passage)]
            holders.update(set(stems[held].tolist()))
        rarity = {
            stem: float(np.float16(1 - math.log(count) / math.log(passages)))
            for stem, count in holders.items()
            if count > 1
        }
        return cls(table, common, rarity)

    def describe(self, words: Iterable[str]) -> np.ndarray:
        """One `WORD` record for each word."""
        return np.frombuffer(b"".join(map(self._describe, words)), WORD)

    def _describe_word(self, word: str) -> bytes:
        word = normal_form(word)
        lower, stem = word.lower(), _stem(word)
        shape = _SHAPES.fullmatch(_unaccented(word))
        assert shape is not None
        suffix = crc32(lower[-3:].encode()) % SUFFIX_BUCKETS
        pieces = self.table.find(word) if word.strip("\0") else []
        record = (
            crc32(lower.encode()),
            stem,
            self.rarity.get(stem, 1.0),
            *(shape.lastindex, suffix, self._rank.get(lower, 0)),
            *pieces,
            *[NO_ROW] * (MAX_PIECES - len(pieces)),
        )
        return _WORD_BYTES.pack(*record)

    def save(self, folder: Path) -> None:
        tensors = {
            "rows": self.table.rows,
            "scales": self.table.scales,
            "index": pack_text(self.table.index),
            "stems": np.array(list(self.rarity), np.uint32),
            "rarity": np.array(list(self.rarity.values()), np.float16),
        }
        header = {"of_pieces": self.table.of_pieces, "common": self.common}
        write_tensors(folder / FILE_NAME, tensors, header)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        tensors, header = read_tensors(folder / FILE_NAME)
        try:
            index = unpack_text(tensors["index"])
            table = WordTable(tensors["rows"], tensors["scales"], index, header["of_pieces"])
            rarity = dict(zip(tensors["stems"].tolist(), tensors["rarity"].tolist(), strict=True))
            table.find("the")  # This builds the tokenizer, so that a damaged one fails here.
            return cls(table, header["common"], rarity)
        except Exception as error:  # The tokenizers library raises no narrower class.
            raise InputError(f"{folder / FILE_NAME} is damaged: {error!r:.100}") from None
