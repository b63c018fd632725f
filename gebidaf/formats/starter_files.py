"""The CS224N starter's line files: {train,dev}.{context,question,answer,span}."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gebidaf.data.tokens import covering_tokens, split_words, tokenize
from gebidaf.errors import InputError
from gebidaf.files import read_text, write_text
from gebidaf.formats.examples import Example
from gebidaf.formats.records import Record

SUFFIXES = (".context", ".question", ".answer", ".span")


def read_starter_records(path: Path) -> Iterator[Record]:
    """`path` is any one of the four files. The answer is taken from the span."""
    columns = {
        suffix: read_text(path.with_suffix(suffix)).rstrip().split("\n")
        for suffix in (".context", ".question", ".span")
    }
    if len({len(lines) for lines in columns.values()}) > 1:
        counts = ", ".join(f"{suffix} {len(lines)}" for suffix, lines in columns.items())
        raise InputError(f"the line files differ in their number of lines: {counts}")
    for number, (context, question, span) in enumerate(zip(*columns.values(), strict=True), 1):
        words = context.split()
        try:
            start_token, end_token = map(int, span.split())
        except ValueError:
            start_token = end_token = -1
        if not 0 <= start_token <= end_token < len(words):
            raise InputError(f"line {number}: {span.strip()!r} is no span of {len(words)} tokens")
        start_char = sum(map(len, words[:start_token])) + start_token
        label = " ".join(words[start_token : end_token + 1]), start_char
        yield Record(f"line {number}", str(number), question.strip(), " ".join(words), [label])


def write_starter_files(examples: Sequence[Example], stem: Path) -> int:
    """Writes the answerable examples, and returns their number."""
    rows = []
    for example in examples:
        if span := example.span:
            words, offsets = tokenize(example.context)
            start_token, end_token = covering_tokens(offsets, *span)
            texts = words, split_words(example.question), words[start_token : end_token + 1]
            rows.append([*(" ".join(text).lower() for text in texts), f"{start_token} {end_token}"])
    for column, suffix in enumerate(SUFFIXES):
        write_text(stem.with_suffix(suffix), "".join(f"{row[column]}\n" for row in rows))
    return len(rows)
