import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gebidaf.evaluation.calibration import (
    best_f1_threshold,
    calibration_error,
    fit_scores,
    fit_scores_and_null,
)
from gebidaf.inference.decoding import Evidence, WindowLogits, combine, decode


@st.composite
def evidence(draw, most_windows=3):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.integers(1, 12))
    stride = draw(st.integers(1, size))
    windows = [
        WindowLogits(index * stride, rng.normal(0, 3, (2, size)).astype("f"))
        for index in range(draw(st.integers(1, most_windows)))
    ]
    return Evidence(windows, draw(st.booleans()))


def every_span(evidence, longest):
    scores = {}
    for position, (starts, ends) in evidence.windows:
        for i, start in enumerate(starts):
            for j, end in enumerate(ends):
                if 0 <= j - i <= longest:
                    span = position + i, position + j
                    scores[span] = max(scores.get(span, -math.inf), float(start + end))
    return scores


@given(evidence(), st.integers(1, 30), st.integers(0, 6), st.floats(0.5, 3))
def test_exact_search_against_brute_force(evidence, top_k, longest, temperature):
    scores = every_span(evidence, longest)
    total = evidence.has_null + sum(math.exp(score / temperature) for score in scores.values())
    best = []
    for start, end in sorted(scores, key=scores.get, reverse=True):
        if len(best) < top_k and all(end < first or start > last for first, last in best):
            best.append((start, end))
    spans = decode(evidence, top_k, longest, 0, temperature)
    assert [span[:2] for span in spans] == best
    expected = [math.exp(scores[span] / temperature) / total for span in best]
    assert [span.probability for span in spans] == pytest.approx(expected, rel=1e-4)


@given(evidence(1), st.integers(2, 5), st.integers(0, 4))
def test_beam_search_against_brute_force(evidence, beam, longest):
    scores = every_span(evidence, longest)
    starts, ends = np.argsort(-evidence.windows[0].logits)[:, :beam]
    in_beam = [span for span in scores if span[0] in starts and span[1] in ends]
    spans = decode(evidence, 4, longest, beam)
    assert spans[0][:2] == max(in_beam or scores, key=scores.get)
    assert len({span[:2] for span in spans}) == len(spans)
    assert spans == sorted(spans, key=lambda span: -span.margin)


def test_a_beam_of_one_takes_two_free_argmaxes():
    logits = np.array([[0, 0, 5], [5, 0, 0]], "f")
    [span] = decode(Evidence([WindowLogits(0, logits)], False), 1, 15, 1)
    assert span[:2] == (2, 0)
    assert 0.9 < span.probability < 1


def test_ties_keep_their_order_in_longer_lists():
    flat = Evidence([WindowLogits(0, np.zeros((2, 9), "f"))], True)
    assert decode(flat, 20, 3, 0)[:5] == decode(flat, 5, 3, 0)


@given(evidence(1), st.floats(0.1, 0.9))
def test_an_ensemble_sums_start_and_end_probabilities(first, weight):
    logits = first.windows[0].logits
    second = Evidence([WindowLogits(0, logits[:, ::-1] * 2)], first.has_null)

    def probabilities(member):
        odds = np.exp(member.windows[0].logits.astype(float))
        return odds / (odds.sum(1, keepdims=True) + member.has_null)

    both = combine([(first, 1, weight), (second, 1, 1 - weight)], [logits.shape[1]])
    expected = weight * probabilities(first) + (1 - weight) * probabilities(second)
    assert probabilities(both) == pytest.approx(expected, rel=1e-3)


def test_the_temperature_and_ceiling_that_made_the_data_are_found():
    rng = np.random.default_rng(0)
    margins = rng.normal(0, 4, 2000).astype("f")
    right = rng.random(2000) < 0.9 / (1 + np.exp(-margins / 2))
    evidence = [Evidence([WindowLogits(0, np.full((2, 1), m / 2, "f"))], True) for m in margins]
    assert fit_scores(evidence, right, 0) == (
        pytest.approx(2, rel=0.2),
        pytest.approx(0.9, abs=0.04),
    )


def test_threshold_and_calibration_error():
    assert best_f1_threshold(np.array([3.0, -1, 1, -3]), np.array([1, -1, 0.5, 0.9])) == 0
    assert calibration_error([0.95, 0.95, 0.15, 0.15], [1, 0, 0, 0]) == pytest.approx(0.3)


def test_the_nulls_own_temperature_and_bias_are_found():
    rng = np.random.default_rng(0)
    margins = rng.normal(0, 6, 4000).astype("f")
    right = rng.random(4000) < 1 / (1 + np.exp(-(margins - 2) / 3))
    evidence = [Evidence([WindowLogits(0, np.full((2, 1), m / 2, "f"))], True) for m in margins]
    fitted = fit_scores_and_null(evidence, right, 0, np.zeros(4000))
    assert (fitted.null_temperature, fitted.null_bias) == (3, 2)
    assert fitted.answered([-1e9, 2, 1e9]).tolist() == [0, 0.5, 1]
