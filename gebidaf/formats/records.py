"""A question as its file states it, before its labels are checked."""

from typing import NamedTuple

Label = tuple[str, int | None]
"""An answer's text, and its offset if the file gives one."""


class Record(NamedTuple):
    place: str
    id: str
    question: str
    context: str
    labels: list[Label] | None
    title: str = ""
