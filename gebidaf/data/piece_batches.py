"""Windows to a transformer's input: [CLS] question [SEP] context [SEP], in word pieces."""

from dataclasses import dataclass

import numpy as np

from gebidaf.data.batches import Batch, Batcher, Shape, distinct_words
from gebidaf.data.tokens import NO_GAP, NULL, PAD, TEXT_START, Texts
from gebidaf.errors import InputError
from gebidaf.models.presets import TransformerSettings
from gebidaf.vectors.vocabulary import normal_form

_NOTHING, _CLS, _SEP = range(3)
_MOST_PIECES = 16


@dataclass
class PieceBatcher(Batcher):
    """A shape's `context` counts all the pieces of a row.

    `context`, `context_ends` and `question` hold the place of each token's first or last piece,
    counted from 1 so that 0 is still padding.
    """

    architecture: TransformerSettings

    def __post_init__(self) -> None:
        if not self.vocabulary.table.of_pieces:
            raise InputError("a transformer reads word pieces; pass --word_pieces or --init_from")
        # A form is a word with or without a blank before it, which changes RoBERTa's pieces.
        codes = [_form_codes(texts) for texts in (self.corpus.passages, self.corpus.questions)]
        used, forms = distinct_words(np.concatenate(codes), tight=True)
        self._passage_forms, self._question_forms = np.split(forms + _SEP + 1, [len(codes[0])])
        self._passage_forms[-1] = self._question_forms[-1] = _NOTHING

        lexicon, table = list(self.corpus.lexicon), self.vocabulary.table
        separator = (self.architecture.sep_piece,)
        pieces = [(), (self.architecture.cls_piece,), separator]
        for word, is_spaced in (divmod(code, 2) for code in used.tolist()):
            spelled = " " * is_spaced + normal_form(lexicon[word])
            pieces.append(table.pieces_of(spelled)[:_MOST_PIECES] or separator)
        self._counts = np.fromiter(map(len, pieces), np.int64, len(pieces))
        self._firsts = self._counts.cumsum() - self._counts
        self._pieces = np.array([piece for form in pieces for piece in form])
        self._passage_totals, self._question_totals = (
            np.append(0, self._counts[forms].cumsum())
            for forms in (self._passage_forms, self._question_forms)
        )

    def sizes(self, windows: np.ndarray) -> np.ndarray:
        questions, first = self.corpus.questions, windows["first_token"]
        total = self._passage_totals[first + windows["length"]] - self._passage_totals[first]
        first = questions.firsts[windows["question"]]
        last = first + questions.lengths[windows["question"]]
        total += self._question_totals[last] - self._question_totals[first]
        total = np.minimum(total + 2 + self.architecture.separators, self.architecture.max_pieces)
        return np.stack([total, self.question_lengths(windows["question"])], 1)

    def batch(self, windows: np.ndarray, shape: Shape, tight: bool = False) -> Batch:
        width = min(shape.context, self.architecture.max_pieces)
        tokens, asked = self.tokens(windows, shape)
        null = int(self.null_token)
        lead = 1 + shape.question + self.architecture.separators

        # One column for each token or special piece. Padding takes up no pieces.
        forms = np.full((shape.rows, lead + shape.context - null + 1), _SEP)
        forms[:, 0] = _CLS
        forms[:, 1 : 1 + shape.question] = self._question_forms[asked]
        forms[:, lead:-1] = self._passage_forms[tokens[:, null:]]
        forms[len(windows) :] = _NOTHING
        counts = _squeezed(self._counts[forms], width)
        ends = counts.cumsum(1)
        starts = np.where(counts > 0, ends - counts + 1, PAD).astype(np.int32)

        # One entry for each piece: its row, its token's column, and its place in token and row.
        row, column = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), forms.shape[1])
        place = np.arange(len(row)) - (ends[:, -1].cumsum() - ends[:, -1])[row]
        in_token = place + 1 - starts[row, column]
        pieces, segments, gaps = np.zeros((3, shape.rows, width), np.int32)
        pieces[row, place] = self._pieces[self._firsts[forms[row, column]] + in_token] + NULL + 1
        segments[row, place] = column >= lead
        token_gaps = np.full(forms.shape, TEXT_START)
        token_gaps[:, lead:-1] = self.corpus.passages.gaps[tokens[:, null:]]
        gaps[row, place] = np.where(in_token == 0, token_gaps[row, column], NO_GAP)

        context = np.r_[:null, lead : forms.shape[1] - 1]  # [CLS] is the null token
        distinct, pieces = distinct_words(pieces, tight)
        return {
            "context": starts[:, context],
            "context_ends": ends[:, context].astype(np.int32),
            "question": starts[:, 1 : 1 + shape.question].copy(),
            "pieces": pieces,
            "piece_segments": segments,
            "piece_gaps": gaps,
            "word_vectors": self.vocabulary.table.vectors(distinct[:, None] - NULL - 1),
        }


def _form_codes(texts: Texts) -> np.ndarray:
    return 2 * texts.words + ((texts.gaps != NO_GAP) & (texts.gaps != TEXT_START))


def _squeezed(counts: np.ndarray, limit: int) -> np.ndarray:
    """In a row with too many pieces the longest words lose their last ones, until it fits."""
    for most in range(_MOST_PIECES - 1, -1, -1):
        too_long = counts.sum(1) > limit
        if not too_long.any():
            return counts
        counts[too_long] = np.minimum(counts[too_long], most)
    raise InputError(f"this model reads {limit} pieces at once; lower context_len or question_len")
