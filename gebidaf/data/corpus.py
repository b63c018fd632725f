"""Questions and their passages as tokens. A passage is tokenized once for all of its questions."""

import random
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from gebidaf.data.retyping import retyped
from gebidaf.data.tokens import BLANK_LINE, NEW_LINE, NO_GAP, Lexicon, Texts
from gebidaf.formats.examples import Example

NO_TOKEN = -1


class Tokens:
    """Passages and questions over one lexicon."""

    lexicon: Lexicon
    passages: Texts
    questions: Texts

    @cached_property
    def sentence_starts(self) -> np.ndarray:
        """For each passage token, whether a sentence, a heading, a list item or a row starts there.

        A line that goes on in lower case is taken for a wrapped one, unless it has few words.
        """
        words, gaps = self.passages.words, self.passages.gaps
        is_lower = np.fromiter((word[:1].islower() for word in self.lexicon), bool)[words]
        is_stop = np.zeros(len(self.lexicon), bool)
        is_stop[[self.lexicon[stop] for stop in ".?!" if stop in self.lexicon]] = True
        after_stop = np.append(False, is_stop[words[:-1]]) & (gaps != NO_GAP)
        starts = (after_stop & ~is_lower) | (gaps >= BLANK_LINE)
        lines = np.flatnonzero(gaps >= NEW_LINE)
        after_short_line = np.diff(lines, prepend=0) < 8
        starts[lines] |= ~is_lower[lines] | after_stop[lines] | after_short_line
        return starts

    def line_starts(self, tokens: np.ndarray) -> np.ndarray:
        return self.passages.gaps[tokens] >= NEW_LINE

    def paragraph_starts(self, tokens: np.ndarray) -> np.ndarray:
        return self.passages.gaps[tokens] >= BLANK_LINE


def _with_question_mark(question: str) -> str:
    """People leave it off, and models trained on SQuAD have never seen a question without one."""
    return question if question.rstrip().endswith("?") else f"{question}?"


class Corpus(Tokens):
    def __init__(self, queries: Iterable[tuple[str, Sequence[str]]]) -> None:
        """`queries` pairs each question with the passages to look for its answer in."""
        numbers: dict[str, int] = {}
        self.question_texts: list[str] = []
        self.passages_of: list[list[int]] = []
        for question, passages in queries:
            self.question_texts.append(_with_question_mark(question))
            self.passages_of.append([numbers.setdefault(text, len(numbers)) for text in passages])
        self.passage_texts = list(numbers)
        self.lexicon = Lexicon()
        self.passages = Texts(self.passage_texts, self.lexicon)
        self.questions = Texts(self.question_texts, self.lexicon)

    def __len__(self) -> int:
        return len(self.passages_of)

    def tokens_read_for(self, question: int) -> np.ndarray:
        """The token at each position, which counts through the question's passages in turn."""
        slices = map(self.passages.tokens_of, self.passages_of[question])
        return np.concatenate([np.arange(0), *(np.arange(one.start, one.stop) for one in slices)])


class LabelledCorpus(Corpus):
    """One passage for each question, and the tokens of its answer where it has one."""

    def __init__(self, examples: Sequence[Example]) -> None:
        super().__init__((example.question, [example.context]) for example in examples)
        self.examples = examples
        self.passage = np.array([passages[0] for passages in self.passages_of], np.int64)
        self.labels = np.full((len(examples), 2), NO_TOKEN)
        for index, example in enumerate(examples):
            if example.span:
                self.labels[index] = self.passages.cover(self.passage[index], *example.span)


class TrainingCorpus(Tokens):
    """The numbers of a `LabelledCorpus` without its text: less memory than the file takes."""

    def __init__(
        self, examples: Sequence[Example], weights: np.ndarray | None = None, retypings: int = 0
    ) -> None:
        """Each question is followed, `len(examples)` apart, by so many `retypings` of it."""
        corpus = LabelledCorpus(examples)
        self.lexicon = corpus.lexicon
        self.passages, self.questions = corpus.passages, corpus.questions
        if retypings:
            rng, typed = random.Random(0), corpus.question_texts
            variants = [_with_question_mark(retyped(text, rng)) for text in typed * retypings]
            self.questions = Texts(typed + variants, self.lexicon)
        del self.passages.offsets, self.questions.offsets
        self.retypings = retypings
        self.passage, self.labels = corpus.passage, corpus.labels
        self.answered = self.labels[:, 0] != NO_TOKEN
        self.weights = np.ones(len(examples)) if weights is None else weights
        """How often an epoch shows each question."""
        titles = np.empty(len(corpus.passage_texts), object)
        titles[self.passage] = [example.title for example in examples]
        self.article = np.unique(titles, return_inverse=True)[1]
        """Of each passage."""

    def __len__(self) -> int:
        return len(self.labels)
