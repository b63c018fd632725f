"""A tidy question as someone in a hurry would type it."""

import random
import re

# Negations stay, since they decide whether a question is answered.
_FILLERS = re.compile(
    r"\b(?:what|which|the|an?|is|are|was|were|do|does|did|has|have|had|be|been|of|to|that|it|there)"
    r"\b(?!['\u2019-]) ?"
)
_LONG_WORD = re.compile(r"[a-z]{5,}")
_OPENINGS = (
    "hi,",
    "quick question:",
    "can you tell me",
    "i would like to know",
    "Sorry if this has been asked before.",
    "I have looked through the text twice and could not find it.",
    "A colleague sent me this and I have no time to read all of it today.",
    "I am putting some notes together for next week, and one detail is still missing.",
    "We talked about this over lunch and nobody was sure, so I said that I would look it up.",
)
_CLOSINGS = (
    "thanks",
    "please",
    "Any help is welcome.",
    "A short answer will do, I only need it for my notes.",
    "Thank you in advance, and sorry for the long message.",
    "I need to pass this on before the end of the day, so I would be glad of a quick reply.",
)


def retyped(question: str, rng: random.Random) -> str:
    """In lower case, and perhaps without apostrophes, as keywords, with a slip or amid chatter."""
    text = question.lower()
    if rng.random() < 0.5:
        text = re.sub("['\u2019]", "", text)
    style = rng.random()
    if style < 0.2 and len(keywords := _FILLERS.sub("", text)) > 8:
        text = keywords
    elif style > 0.94:
        before, after = (rng.sample(one, rng.randrange(4)) for one in (_OPENINGS, _CLOSINGS))
        text = " ".join([*before, text, *after])
    if rng.random() < 0.15 and (words := list(_LONG_WORD.finditer(text))):
        word = rng.choice(words)
        at = rng.randrange(word.start() + 1, word.end() - 1)
        first, second = text[at], text[at + 1]
        dropped, swapped, doubled = second, second + first, first + first + second
        text = text[:at] + rng.choice((dropped, swapped, doubled)) + text[at + 2 :]
    return text
