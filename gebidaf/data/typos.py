"""Respelling the words of a question that are slips for words of its passages."""

import copy
from difflib import get_close_matches

import numpy as np

from gebidaf.data.corpus import Corpus
from gebidaf.vectors.word_table import WordTable

_SHORTEST_WORD = 4
_LEAST_LIKENESS = 0.8


def respelled(corpus: Corpus, table: WordTable) -> Corpus:
    """A word may be a slip if neither the question's passages nor the table has it whole.

    It becomes the closest word of those passages that has its first letter and nearly its length.
    """
    lexicon = list(corpus.lexicon)
    asked = corpus.questions.words.copy()
    is_unknown = np.zeros(len(lexicon), bool)
    for number in set(asked.tolist()):
        word = lexicon[number]
        is_unknown[number] = len(word) >= _SHORTEST_WORD and word.isalpha() and not table.has(word)
    for token in np.flatnonzero(is_unknown[asked]).tolist():
        question = int(corpus.questions.firsts.searchsorted(token, "right")) - 1
        shown = corpus.passages.words[corpus.tokens_read_for(question)]
        if asked[token] in shown:
            continue
        slip = lexicon[asked[token]].lower()
        words = (lexicon[number] for number in dict.fromkeys(shown.tolist()))
        near = {
            word.lower(): word
            for word in words
            if abs(len(word) - len(slip)) <= 1 and word[0].lower() == slip[0]
        }
        if slip not in near:
            for word in get_close_matches(slip, near, 1, _LEAST_LIKENESS):
                asked[token] = corpus.lexicon[near[word]]
    corpus = copy.copy(corpus)
    corpus.questions = copy.copy(corpus.questions)
    corpus.questions.words = asked
    return corpus
