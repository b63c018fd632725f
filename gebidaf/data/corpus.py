"""Questions and their passages as tokens. A passage is tokenized once for all of its questions."""

from collections.abc import Iterable, Sequence

import numpy as np

from gebidaf.data.tokens import Lexicon, Texts
from gebidaf.formats.examples import Example

NO_TOKEN = -1


class Corpus:
    def __init__(self, queries: Iterable[tuple[str, Sequence[str]]]) -> None:
        """`queries` pairs each question with the passages to look for its answer in."""
        numbers: dict[str, int] = {}
        questions = []
        self.passages_of: list[list[int]] = []
        for question, passages in queries:
            questions.append(question)
            self.passages_of.append([numbers.setdefault(text, len(numbers)) for text in passages])
        self.passage_texts = list(numbers)
        self.lexicon = Lexicon()
        self.passages = Texts(self.passage_texts, self.lexicon)
        self.questions = Texts(questions, self.lexicon)

    def __len__(self) -> int:
        return len(self.passages_of)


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


class TrainingCorpus:
    """The numbers of a `LabelledCorpus` without its text: less memory than the file takes."""

    def __init__(self, examples: Sequence[Example]) -> None:
        corpus = LabelledCorpus(examples)
        self.lexicon = corpus.lexicon
        self.passages, self.questions = corpus.passages, corpus.questions
        del self.passages.offsets, self.questions.offsets
        self.passage, self.labels = corpus.passage, corpus.labels
        self.answered = self.labels[:, 0] != NO_TOKEN
        titles = np.empty(len(corpus.passage_texts), object)
        titles[self.passage] = [example.title for example in examples]
        self.article = np.unique(titles, return_inverse=True)[1]
        """Of each passage."""

    def __len__(self) -> int:
        return len(self.labels)
