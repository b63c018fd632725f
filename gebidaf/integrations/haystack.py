"""The reader as a Haystack component."""

import os
from typing import Any

from gebidaf.config import BUNDLED
from gebidaf.errors import require
from gebidaf.inference.reader import Reader

require("haystack", "haystack")
# Haystack reports its use to its makers unless it is told otherwise before it loads.
os.environ.setdefault("HAYSTACK_TELEMETRY_ENABLED", "false")

from haystack import Document, ExtractedAnswer, component  # noqa: E402


@component
class GebidafReader:
    """Takes the place of Haystack's extractive reader, behind any retriever."""

    def __init__(
        self, model: str = BUNDLED, top_k: int = 3, min_score: float | None = None
    ) -> None:
        self.model, self.top_k, self.min_score = model, top_k, min_score
        self._reader: Reader | None = None

    def warm_up(self) -> None:
        self._reader = self._reader or Reader.load(self.model)

    @component.output_types(answers=list[ExtractedAnswer])
    def run(
        self,
        query: str,
        documents: list[Document],
        top_k: int | None = None,
        min_score: float | None = None,
    ) -> dict[str, Any]:
        """The best answers of all documents, best first, or none if the reader abstains."""
        self.warm_up()
        assert self._reader is not None
        found = self._reader.answer(
            query,
            [document.content or "" for document in documents],
            self.top_k if top_k is None else top_k,
            self.min_score if min_score is None else min_score,
        )
        answers = [
            ExtractedAnswer(
                query=query,
                score=answer.score,
                data=answer.text,
                document=documents[answer.passage],
                context=answer.sentence,
                document_offset=ExtractedAnswer.Span(answer.start, answer.end),
            )
            for answer in found
        ]
        return {"answers": answers}
