"""The names under which files give each field. One table serves every format."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from gebidaf.errors import InputError
from gebidaf.formats.printed import looks_printed, parse_printed

# Letter case and punctuation do not count. Where a row has two names, the earlier one here wins.
FIELD_NAMES = {
    "id": "qid id question_id qas_id query_id example_id uid uuid",
    "title": "title",
    "question": "question questions question_text query",
    "context": "context contexts context_text passage passages passage_text paragraph "
    "paragraph_text document document_text document_plaintext story article content "
    "positive_ctxs ctxs",
    "answer": "answers answer answers.text answer_text answer_texts gold_answers gold_answer "
    "golden_answers ground_truths ground_truth correct_answer expected_answer short_answers "
    "short_answer orig_answer",
    "answer_start": "answer_start answer_starts answers.answer_start answer.answer_start "
    "answers.start answer_start_char start_char",
    "is_impossible": "is_impossible impossible is_unanswerable unanswerable no_answer",
    "is_answerable": "is_answerable answerable has_answer",
    "detected_answers": "detected_answers",
    "predicted": "predicted prediction predictions prediction_text predicted_text "
    "predicted_answer PredictionString",
    "text": "text",
    "rows": "data paragraphs qas rows row",
}
ADVICE = "name other fields with --fields, as in --fields=question=ask,context=body,answer=reply"
_NAMEABLE = ("id", "title", "question", "context", "answer", "answer_start", "is_impossible")
_PASSAGE_LISTS = ("contexts", "passages", "positive_ctxs", "ctxs")
_NUMBERED = ("answer", "answer_start")
"""These may take several columns, such as answer1 and answer2."""


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


class FieldNames:
    """Finds the fields of a row. `given` is the user's own list, such as `context=body`."""

    def __init__(self, given: str = "") -> None:
        self._names = {field: names.split() for field, names in FIELD_NAMES.items()}
        self._known_layouts: dict[tuple[str, ...], dict[str, list[str]]] = {}
        self.given: dict[str, str] = {}
        self.found: set[str] = set()
        """Those of the user's names that some row has had."""
        for pair in filter(str.strip, given.split(",")):
            field, _, name = map(str.strip, pair.partition("="))
            if field not in _NAMEABLE or not plain(name):
                raise InputError(
                    f"fields takes pairs such as context=body, not {pair!r}; "
                    f"the fields are {', '.join(_NAMEABLE)}"
                )
            self.given[field] = name

    def keys_of(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """Each field that is among `keys`, with the keys that hold it."""
        keys = tuple(keys)
        if keys not in self._known_layouts:
            self._known_layouts[keys] = self._match(keys)
        return self._known_layouts[keys]

    def _match(self, keys: tuple[str, ...]) -> dict[str, list[str]]:
        free = {plain(key): key for key in keys}
        matched = {}
        for field, name in self.given.items():
            if plain(name) in free:
                matched[field] = [free.pop(plain(name))]
                self.found.add(name)
        for field, names in self._names.items():
            wanted = [plain(name) for name in names]
            held = [free[name] for name in wanted if name in free][:1]
            if field in _NUMBERED:
                held += [
                    key
                    for name, key in free.items()
                    if name not in wanted and re.sub(r"\d", "", name) in wanted
                ]
            if held:
                matched.setdefault(field, held)
        return matched

    def read(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The row's values by field."""
        keys_of = self.keys_of(row)
        fields = {
            field: row[keys[0]] if len(keys) == 1 else [row[key] for key in keys]
            for field, keys in keys_of.items()
        }
        if "context" in keys_of and (key := keys_of["context"][0]) in _PASSAGE_LISTS:
            passages = (parse_printed(row[key]) if looks_printed(row[key]) else None) or row[key]
            # Dense Passage Retrieval lists first the passage that the question was labelled on.
            is_ranked = key == "positive_ctxs" and isinstance(passages, list)
            fields["context"] = passages[:1] if is_ranked else passages
        return fields
