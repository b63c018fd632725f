"""Questions made by rule: from layout, and by changing the text of labelled ones."""

import dataclasses
import random
import re
from collections.abc import Iterator, Sequence

from everyday.values import COLUMNS, FORMS, Values
from gebidaf.formats.examples import Example

_SENTENCE_EDGE = re.compile(r"(?<=[.?!])\s+(?=[A-Z])|\n(?![a-z])")
_PROPER_NAME = re.compile(r"(?<=\s)[A-Z][a-z]+(?: [A-Z][a-z]+)*")
_SUBJECT = re.compile(
    r"(?<=\s)(?:the )?[A-Z][a-z]+(?: [A-Z][a-z]+)*"
    r"|\bthe [a-z]{3,}(?=\?|$| (?:[a-z]+ed|built|made|is|was|do|have|open|start|cost)\b)"
)
_NAMED_THINGS = (
    ("The settings are in {}.", "Where are the settings?", Values.path),
    ("It writes its results to {} when it ends.", "Where do the results go?", Values.path),
    ("Edit {}, then restart.", "Which file do I edit?", Values.file),
    ("You can download it from {}.", "Where can I get it?", Values.url),
    ("See {} for the manual.", "Where is the documentation?", Values.url),
    ("Send questions to {}.", "Where do I send questions?", Values.email),
    ("This needs version {} or later.", "What is the oldest version that works?", Values.version),
)


def _example(question: str, before: str, answer: str, after: str) -> Example:
    """An empty `answer` makes the question unanswerable."""
    label = ((answer,), (len(before),)) if answer else ((), ())
    return Example("", question, before + answer + after, *label)


def _asked(rng: random.Random, label: str, questions: Sequence[str]) -> str:
    return rng.choice((f"What is the {label.lower()}?", label.lower(), *questions, *questions))


def form_questions(values: Values) -> Iterator[Example]:
    """`Key: value` lines. A field that the form lacks makes a near miss."""
    rng = values.rng
    fields = rng.choice(FORMS)
    shown = [field for field in fields if rng.random() < 0.8]
    if rng.random() < 0.5:
        rng.shuffle(shown)
    style = rng.choice(("{}: ", "{}: ", "{:<20}", "- {}: ", "**{}:** ", "{}\t", "{} | "))
    separator = rng.choice(("\n", "\n", "\n", "\n\n", "   "))
    text, spans = f"{values.firm()}\n\n", {}
    labels = {id(field): rng.choice(field.labels) for field in fields}
    for field in shown:
        text += style.format(labels[id(field)])
        spans[id(field)] = len(text), len(text := text + field.value(values))
        text += separator
    for field in rng.sample(fields, 4):
        start, end = spans.get(id(field), (0, 0))
        question = _asked(rng, labels[id(field)], field.questions)
        yield _example(question, text[:start], text[start:end], text[end:])


def table_questions(values: Values) -> Iterator[Example]:
    """A cell, by its row and column. The last row and column are left out, for near misses."""
    rng = values.rng
    columns = rng.sample(COLUMNS, rng.randint(2, 5))
    header = [rng.choice(("Item", "Name", "")), *(rng.choice(one.labels) for one in columns)]
    make_name = rng.choice((values.name, values.person, values.word))
    names = dict.fromkeys(make_name() for _ in range(rng.randint(4, 9)))
    rows = [header, *([name, *(one.value(values) for one in columns)] for name in names)]
    separator, is_aligned = rng.choice(((" | ", False), ("\t", False), ("  ", True), (" | ", True)))
    text, spans = rng.choice(("", f"{values.firm()}\n\n")), {}
    for r, row in enumerate(rows[:-1]):
        for c, cell in enumerate(row[:-1]):
            spans[r, c] = len(text), len(text) + len(cell)
            text += cell.ljust(is_aligned * max(len(other[c]) for other in rows)) + separator
        text = text.removesuffix(separator) + "\n"
    for _ in range(4):
        r, c = rng.randrange(1, len(rows) - 1), rng.randrange(1, len(header) - 1)
        if rng.random() < 0.2:
            r, c = rng.choice(((len(rows) - 1, c), (r, len(header) - 1)))
        name, label = rows[r][0], header[c].lower()
        forms = (f"{name} {label}", f"What is the {label} for {name}?", *columns[c - 1].questions)
        start, end = spans.get((r, c), (0, 0))
        yield _example(rng.choice(forms).format(name), text[:start], text[start:end], text[end:])


def name_question(values: Values, prose: str) -> Example:
    """A file name, a path or a link in a sentence, which is to be answered whole."""
    rng = values.rng
    (sentence, question, value), *others = rng.sample(_NAMED_THINGS, rng.randint(1, 3))
    before, after = sentence.split("{}")
    around = [text.format(make(values)) for text, _, make in others] + [prose] * rng.randint(0, 1)
    cut = rng.randint(0, len(around))
    before, after = " ".join([*around[:cut], before]), " ".join([after, *around[cut:]])
    return _example(question, before, value(values), after)


def _sentence(example: Example) -> tuple[int, int]:
    """The sentence or line that holds the answer."""
    start, end = example.span or (0, 0)
    edges = [0, *(edge.end() for edge in _SENTENCE_EDGE.finditer(example.context))]
    after = min((edge for edge in edges if edge >= end), default=len(example.context))
    return max(edge for edge in edges if edge <= start), after


def faq_question(entries: Sequence[Example], rng: random.Random) -> Example:
    """An FAQ of these questions and their answers' sentences, asked one of its own headings."""
    style = rng.choice(("{n}. {q}", "Q: {q}", "## {q}", "{q}", "1.{n} {q}", "Q{n}) {q}", "**{q}**"))
    lead = rng.choice(("\n", "\n\n", "\nA: ", "\n   ", "\n\n    "))
    headings = [style.format(n=n, q=entry.question) for n, entry in enumerate(entries, 1)]
    text = "Frequently asked questions\n\n"
    if rng.random() < 0.6:
        text += "Contents\n" + "\n".join(one.strip("#* ") for one in headings) + "\n\n"
    asked, span = rng.choice(entries), (0, 0)
    for heading, entry in zip(headings, entries, strict=True):
        first, last = _sentence(entry)
        text += heading + lead
        if entry is asked and entry.span:
            span = len(text) + entry.span[0] - first, len(text) + entry.span[1] - first
        text += entry.context[first:last].rstrip() + "\n\n"
    return _example(asked.question, text[: span[0]], text[slice(*span)], text[span[1] :])


def without_its_answer(example: Example, around: int = 900) -> Example | None:
    """A near miss: the answer's sentence is cut out, unless the answer also stands elsewhere."""
    first, last = _sentence(example)
    before, after = example.context[:first], example.context[last:]
    if any(answer.lower() in (before + after).lower() for answer in example.answers or ()):
        return None
    before = before if first < around else before[-around:].partition("\n")[2]
    after = after if len(after) < around else after[:around].rpartition("\n")[0]
    return _example(example.question, before, "", after) if len(before + after) > 200 else None


def about_something_else(example: Example, other: Example) -> Example | None:
    """The question with its proper name swapped for one that the passage does not mention."""
    own, foreign = (_PROPER_NAME.findall(one.question) for one in (example, other))
    if len(own) != 1 or not foreign or own[0] not in example.context:
        return None
    if any(word in example.context for word in foreign[0].split()):
        return None
    return _example(example.question.replace(own[0], foreign[0]), example.context, "", "")


def subjects(example: Example) -> list[str]:
    """The names, and the nouns with "the", that a question and its answer's sentence share."""
    sentence = example.context[slice(*_sentence(example))].lower()
    found = _SUBJECT.findall(example.question)
    return [one for one in found if one.lower().removeprefix("the ") in sentence]


def with_another_subject(example: Example, stranger: str, rng: random.Random) -> list[Example]:
    """A near miss that asks the same of something else, and the question itself on the same text.

    The text is often the answer's sentence alone, where nothing else tells the two apart.
    """
    own = subjects(example)
    words = stranger.lower().removeprefix("the ").split()
    if not (own and example.span) or any(word[:5] in example.context.lower() for word in words):
        return []
    (start, end), (first, last) = example.span, _sentence(example)
    if rng.random() < 0.4:
        first = example.context.rfind(". ", 0, max(first - 150, 0)) + 1
        last = example.context.find(". ", last + 150) + 1 or len(example.context)
    text = example.context
    return [
        _example(example.question.replace(own[0], stranger, 1), text[first:last], "", ""),
        _example(example.question, text[first:start], text[start:end], text[end:last]),
    ]


def hard_wrapped(example: Example, columns: int) -> Example:
    """As a PDF or an e-mail breaks its lines. No offset moves."""
    text = re.sub(rf"(?=.{{{columns}}})(.{{1,{columns}}}) ", "\\1\n", example.context)
    places = zip(example.answers or (), example.starts, strict=True)
    answers = tuple(one if at is None else text[at : at + len(one)] for one, at in places)
    return dataclasses.replace(example, context=text, answers=answers)
