from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gebidaf.data.batches import WINDOW, Batcher, Shape
from gebidaf.data.buckets import assign_buckets, choose_buckets
from gebidaf.data.corpus import NO_TOKEN, LabelledCorpus, TrainingCorpus
from gebidaf.data.curriculum import Curriculum
from gebidaf.data.tokens import tokenize
from gebidaf.data.windows import window_starts
from gebidaf.formats.examples import Example
from gebidaf.inference.loading import load_model
from gebidaf.models.registry import configure

VOCABULARY = load_model("bundled:fast").vocabulary


@given(st.text(st.characters(exclude_categories=())))
def test_tokens_are_ordered_slices_that_lose_no_letter(text):
    words, offsets = tokenize(text)
    assert [text[start:end] for start, end in offsets] == words
    assert (np.diff(offsets.ravel()) >= 0).all()
    assert [c for c in "".join(words) if c.isalnum()] == [c for c in text if c.isalnum()]
    assert len(VOCABULARY.describe(words)) == len(words)


def test_tokens():
    text = "Zoe\u0308\u2019s well-known 1,200.5 km\u200b_x_ 東京.[2]"
    expected = "Zoe\u0308 \u2019s well - known 1,200.5 km _ x _ 東 京 . [ 2 ]"
    assert tokenize(text)[0] == expected.split()


def test_a_label_is_the_smallest_covering_span():
    corpus = LabelledCorpus([Example("1", "When?", "It shut in the 1970s.", ("he 1970",), (12,))])
    assert corpus.labels.tolist() == [[3, 4]]


@given(st.integers(1, 3000), st.integers(7, 400), st.integers(0, 100))
def test_every_answer_lies_whole_in_a_window(length, capacity, longest):
    longest = min(longest, capacity * 3 // 4, length - 1)
    starts = np.array(window_starts(length, capacity, longest))
    first = np.arange(length - longest)[:, None]
    assert ((starts <= first) & (first + longest < starts + capacity)).any(1).all()
    assert starts[-1] == max(length - capacity, 0)


def test_buckets_hold_their_rows_with_little_padding():
    rng = np.random.default_rng(0)
    lengths = np.minimum(rng.gamma([7, 9], [20, 1.3], (90_000, 2)).astype(int) + 1, [400, 27])
    buckets = choose_buckets(lengths, 1e6, 8)
    padded = buckets[assign_buckets(lengths, buckets)]
    assert (padded >= lengths).all()
    assert padded[:, 0].sum() < 1.15 * lengths[:, 0].sum()
    assert (
        len(choose_buckets(lengths, 100, 8))
        == 1
        < len(choose_buckets(lengths, 3e4, 8))
        < len(buckets)
    )


def curriculum(examples, null=False, **settings):
    config = configure(
        {"model_name": "gebidaf_plus", "crop_fraction": 0, "batch_size": 16} | settings
    )
    corpus = TrainingCorpus(examples)
    batcher = Batcher(corpus, VOCABULARY, config.architecture, config.reading.question_len, null)
    return Curriculum(corpus, batcher, config)


@pytest.mark.parametrize("null", [False, True])
@pytest.mark.parametrize("context_len", [12, 400])
def test_no_example_is_dropped_and_labels_point_at_the_answer(sample, null, context_len):
    course = curriculum(sample, null, context_len=context_len)
    corpus, seen = course.batcher.corpus, []
    for plan in course.first_epoch(cropped=False):
        batch = course.part(plan, 1, 0, 1, 4)
        assert batch["shares"].sum() == pytest.approx(1)
        for row, question in enumerate(plan.windows["question"]):
            shown = batch["word_vectors"][
                batch["context"][row, batch["context_targets"][row].argmax(0)]
            ]
            gold = course.batcher.words[corpus.passages.words[corpus.labels[question]]]
            assert np.array_equal(shown, VOCABULARY.table.vectors(gold["pieces"]))
            seen.append(question)
    assert sorted(seen) == list(range(len(sample)))


def test_a_window_longer_than_the_first_epochs_keeps_its_label():
    long = Example("1", "Who?", f"{'It was so. ' * 20}Ann did.", ("Ann",), (220,))
    examples = [Example("2", "Who?", "Bo did.", ("Bo",), (0,)), long]
    for seed in range(200):
        course = curriculum(examples, True, negatives=1, seed=seed)
        for plan in islice(course.plans(0, 0), 4):
            assert plan.windows["length"].max() < plan.bucket[0]


def test_gaps_and_sentences_follow_the_layout():
    text = (
        "Title\r\n\r\nSee a.b  now. Or\n  not, which is a much longer line that is\nwrapped\nKey: 1"
    )
    corpus = LabelledCorpus([Example("1", "What?", text)])
    assert corpus.passages.gaps[:10].tolist() == [6, 5, 1, 0, 0, 2, 0, 1, 4, 0]
    starts = corpus.passages.offsets[corpus.sentence_starts][:-1]
    assert [text[start:end] for start, end in starts] == ["Title", "See", "Or", "not", "Key"]


def test_negative_windows_never_hold_the_answer(sample):
    course = curriculum(sample, True, negatives=2, context_len=24)
    corpus = course.batcher.corpus
    windows = np.concatenate([plan.windows for plan in course.first_epoch(cropped=False)])
    negatives = windows[windows["labels"][:, 0] == NO_TOKEN]
    assert len(negatives) > 1.8 * len(sample)
    for question, first, length, _ in negatives:
        start, end = corpus.labels[question]
        assert end < first or start >= first + length


def test_a_negative_never_repeats_the_answers_words():
    passages = [f"Mill {number} was built by Ada Stone." for number in range(5)] + ["It rained."]
    examples = [
        Example("1", "Who built the mill?", text, ("Ada Stone",), (20,)) for text in passages[:5]
    ]
    course = curriculum([*examples, Example("2", "Why?", passages[5], ())], True, negatives=16)
    windows = np.concatenate([plan.windows for plan in course.first_epoch(cropped=False)])
    negatives = windows[(windows["labels"][:, 0] == NO_TOKEN) & (windows["question"] < 5)]
    assert set(negatives["first_token"]) == {course.batcher.corpus.passages.firsts[5]}


def test_an_unanswerable_question_is_cropped_where_it_seems_answered():
    passage = f"{'It was so. ' * 10}The zebra sold a trombone. {'It was so. ' * 10}"
    examples = [Example("1", "Which zebra bought a trombone?", passage, ())] * 200
    plans = curriculum(examples, True, crop_len=20).first_epoch(cropped=True)
    first = np.concatenate([plan.windows["first_token"] for plan in plans])
    assert ((first <= 41) & (first + 19 > 44)).all()
    assert len(set(first)) > 1


def test_crops_come_first_and_a_resume_sees_the_same_lessons(sample):
    def plans(done):
        course = curriculum(sample, crop_fraction=0.5, crop_len=16)
        return [(one.bucket, one.windows.tobytes()) for one in course.plans(done, 50)]

    whole = plans(0)
    assert [bucket[0] == 16 for bucket, _ in whole] == [True] * 25 + [False] * 25
    for done in (13, 25, 41, 50):
        assert plans(done) == whole[done:]


def test_without_bucketing_batches_have_the_papers_shape(sample):
    course = curriculum(sample, model_name="gebidaf", bucketing=False, batch_size=100)
    [plan] = islice(course.plans(0, 0), 1)
    batch = course.part(plan, 1, 0, 1, 4)
    assert (batch["context"].shape, batch["question"].shape) == ((100, 400), (100, 27))


def test_match_features():
    example = Example("1", "Who painted Big boats?", "Dogs bark. A big boat was painted.")
    batch = curriculum([example]).batcher.batch(np.array([(0, 0, 9)], WINDOW), Shape(1, 10, 6))
    stem, lower, exact, pair = batch["context_features"][0, :9, :4].T.astype(int).tolist()
    assert stem == [0, 0, 0, 0, 1, 1, 0, 1, 0]
    assert lower == [0, 0, 0, 0, 1, 0, 0, 1, 0]
    assert exact == [0, 0, 0, 0, 0, 0, 0, 1, 0]
    assert pair == [0, 0, 0, 0, 1, 1, 0, 0, 0]
    assert (batch["context_features"][0, :9, 8] > 0).tolist() == [False] * 3 + [True] * 6
    assert batch["question_features"][0, :5, 0].tolist() == [0, 1, 1, 1, 0]
