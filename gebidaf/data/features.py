"""How the words of a window and of its question match: the hand-made inputs of gebidaf_plus."""

import numpy as np

from gebidaf.data.tokens import NULL

FEATURES = 10
_NEIGHBOURS = 5


def match_features(
    context: np.ndarray, question: np.ndarray, sentence: np.ndarray, words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Features of each context and each question token, given as indices into `words`.

    `sentence` numbers the sentence that each context token is in.
    """
    rows = len(context)
    context_mask, question_mask = context > NULL, question > NULL
    stem, lower, rarity = words["stem"], words["lower"], words["rarity"]
    context_rarity = rarity[context] * context_mask
    question_rarity = rarity[question] * question_mask

    # Few pairs of tokens share a stem, so the rest works on a list of those pairs.
    same_stem = stem[context][:, None, :] == stem[question][:, :, None]
    row, q, c = np.unravel_index(np.flatnonzero(same_stem), same_stem.shape)
    unpadded = context_mask[row, c] & question_mask[row, q]
    row, q, c = row[unpadded], q[unpadded], c[unpadded]
    c_word, q_word = context[row, c], question[row, q]
    same_word, same_lower = c_word == q_word, lower[c_word] == lower[q_word]
    follows = (c > 0) & (q > 0) & same_stem[row, q - 1, c - 1]

    # A question word's weight is its share of the question's rarity.
    weight = question_rarity / np.maximum(question_rarity.sum(1, keepdims=True), 1e-6)
    holds = np.zeros((rows, sentence.max() + 1, question.shape[1]), np.float32)
    holds[row, sentence[row, c], q] = 1
    sentence_cover = (holds * weight[:, None, :]).sum(2)
    best_sentence = holds[np.arange(rows), sentence_cover.argmax(1)]
    occurrences = np.zeros(question.shape, np.float32)
    np.add.at(occurrences, (row, q), 1)
    window_cover = ((occurrences > 0) * weight).sum(1, keepdims=True)

    both = []
    for position, token_rarity in ((c, context_rarity), (q, question_rarity)):
        features = np.zeros((*token_rarity.shape, FEATURES), np.float32)
        features[row, position, 0] = 1
        features[row[same_lower], position[same_lower], 1] = 1
        features[row[same_word], position[same_word], 2] = 1
        features[row[follows], position[follows], 3] = 1
        features[row[follows], position[follows] - 1, 3] = 1
        features[..., 4] = token_rarity
        features[..., 5] = token_rarity * features[..., 0]
        features[row, position, 6] = 1 / occurrences[row, q]
        features[..., 7] = window_cover
        both.append(features)
    of_context, of_question = both

    of_context[..., 8] = np.take_along_axis(sentence_cover, sentence, 1)
    found = np.zeros((rows, context.shape[1] + 2 * _NEIGHBOURS + 1))
    np.maximum.at(found, (row, c + _NEIGHBOURS + 1), weight[row, q].astype(float))
    found = found.cumsum(1)
    of_context[..., 9] = found[:, 2 * _NEIGHBOURS + 1 :] - found[:, : context.shape[1]]
    of_question[..., 8] = sentence_cover.max(1, keepdims=True)
    of_question[..., 9] = best_sentence
    return of_context, of_question
