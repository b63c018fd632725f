"""What a reader returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    text: str
    start: int
    """In code points, so that `context[start:end] == text`."""
    end: int
    score: float
    """A probability, normalised once over all windows and passages of the question."""
    passage: int = 0
    """Which of the question's passages holds the answer."""
    source: str | None = None
    """The file that holds it, if the passages came from files."""
    sentence: str = ""
    """The sentence that the answer stands in."""
    line: int = 1
    """The line of the passage's text on which it starts, from 1."""
    page: int | None = None
    """The page on which it starts, from 1, if the file has pages."""
