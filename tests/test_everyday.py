"""The everyday questions, and those that are made by rule."""

import random

from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

from everyday import by_rule
from everyday.values import Values
from gebidaf import read_dataset

NAMES, WORDS = ["Ash", "Birch", "Cedar", "Elm", "Fir"], ["red", "green", "blue", "grey", "pink"]


def test_labels_are_right_as_given_and_no_held_out_document_is_trained_on():
    contexts = {}
    for part in ("train", "held_out"):
        datasets = [read_dataset(path) for path in (ROOT / "everyday" / part).glob("*.json")]
        assert datasets
        assert not any(dataset.repairs or dataset.skips for dataset in datasets)
        contexts[part] = {one.context for dataset in datasets for one in dataset.examples}
    assert not contexts["train"] & contexts["held_out"]


@given(st.integers(0, 2**32))
def test_a_question_made_by_rule_points_at_its_answer(sample, seed):
    rng = random.Random(seed)
    values, example = Values(rng, NAMES, WORDS), rng.choice(sample)
    made = [
        *by_rule.form_questions(values),
        by_rule.name_question(values, "It rained."),
        by_rule.faq_question(rng.sample(sample, 3), rng),
        by_rule.hard_wrapped(example, 40),
        *by_rule.with_another_subject(example, "the zeppelin", rng),
    ]
    assert all(one.context[slice(*one.span)] == one.answers[0] for one in made if one.answers)
    if miss := by_rule.without_its_answer(example):
        assert miss.unanswerable
        assert example.answers[0] not in miss.context
