"""What every data format is read into."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gebidaf.errors import InputError

CLASS_HALF = (
    "Normans",
    "Computational_complexity_theory",
    "Huguenot",
    "Steam_engine",
    "1973_oil_crisis",
    "European_Union_law",
    "Packet_switching",
    "Harvard_University",
    "Yuan_dynasty",
    "Immune_system",
    "Scottish_Parliament",
    "Islamism",
    "Imperialism",
    "Warsaw",
    "French_and_Indian_War",
    "Force",
)
"""The articles of SQuAD 2.0 dev that CS224N, and so the second paper, scored on."""


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    question: str
    context: str
    answers: tuple[str, ...] | None = None
    """The gold texts: empty if the question is unanswerable, None if it has no label."""
    starts: tuple[int | None, ...] = ()
    """Each gold text's offset in the context, or None if it is not there."""
    title: str = ""
    place: str = ""
    """Where the example stands in its file, for messages."""
    detected: tuple[int, int] | None = None
    """The span to train on, where the file gives it apart from the gold texts, as MRQA does."""

    @property
    def unanswerable(self) -> bool:
        return self.answers == ()

    @property
    def span(self) -> tuple[int, int] | None:
        """The start and end offset of the answer that training points at."""
        if self.detected:
            return self.detected
        for text, start_char in zip(self.answers or (), self.starts, strict=False):
            if start_char is not None:
                return start_char, start_char + len(text)
        return None


@dataclass
class Dataset:
    path: Path
    version: str = ""
    examples: list[Example] = field(default_factory=list)
    repairs: list[tuple[Example, str]] = field(default_factory=list)
    skips: list[tuple[Example, str]] = field(default_factory=list)
    """Examples that training leaves out, with the reason. They still get predictions."""
    notes: list[tuple[Example, str]] = field(default_factory=list)
    """Examples that can be read in more than one way, with the reading that was taken."""

    @property
    def trainable(self) -> list[Example]:
        skipped = {id(example) for example, _ in self.skips}
        return [example for example in self.examples if id(example) not in skipped]

    @property
    def allows_no_answer(self) -> bool:
        return bool(self.why_no_answer)

    @property
    def why_no_answer(self) -> str:
        """What makes this a file whose questions may have no answer; empty if nothing does."""
        if self.version.lower().removeprefix("v") in ("2", "2.0"):
            return f"{self.path} is SQuAD 2.0 by its version"
        for example in self.examples:
            if example.unanswerable:
                return f"{self.path} has unanswerable questions, the first at {example.place}"
        return ""

    def class_half(self) -> "Dataset":
        examples = [example for example in self.examples if example.title in CLASS_HALF]
        if not examples:
            raise InputError(f"{self.path} holds none of the class's 16 dev articles")
        return replace(self, examples=examples)

    def check_unique_ids(self) -> None:
        seen: dict[str, Example] = {}
        for example in self.examples:
            first = seen.setdefault(example.id, example)
            if first is not example:
                raise InputError(
                    f"{self.path}: the id {example.id!r} stands twice, "
                    f"at {first.place} and at {example.place}"
                )


def fingerprint(examples: Sequence[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        text = f"{example.question}\0{example.context}\0{example.span}\0"
        digest.update(text.encode("utf-8", "surrogatepass"))
    return f"{len(examples)} questions, sha256 {digest.hexdigest()[:12]}"
