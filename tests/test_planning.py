from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gebidaf.config import Reading
from gebidaf.inference import planning
from gebidaf.inference.planning import fixed_shapes, plan

READING = Reading(context_len=256, question_len=32)


def engine(compiles, on_cpu=True):
    return SimpleNamespace(on_cpu=on_cpu, compiles=lambda shape, windows: compiles(shape))


@given(
    st.lists(st.tuples(st.integers(1, 256), st.integers(0, 32)), max_size=300),
    st.integers(0, 256),
    st.integers(1, 10_000),
    st.booleans(),
)
def test_each_window_is_read_once_in_a_shape_that_holds_it(windows, shortest, tokens, on_cpu):
    lengths, asked = np.array(windows, np.int64).reshape(-1, 2).T
    reading = Reading(context_len=256, question_len=32, batch_tokens=tokens)
    jobs = list(plan(lengths, asked, reading, engine(lambda s: s.context >= shortest, on_cpu)))
    assert sorted(index for job in jobs for index in job.windows) == list(range(len(windows)))
    fixed = fixed_shapes(reading, True, on_cpu) + fixed_shapes(reading, False, on_cpu)
    for chosen, shape, compiled in jobs:
        assert 0 < len(chosen) <= shape.rows
        assert lengths[chosen].max() <= shape.context
        assert asked[chosen].max() <= shape.question
        assert shape.rows == 1 or shape.rows * shape.context <= tokens
        assert shape in fixed or not compiled


def test_only_the_last_compiled_batch_has_empty_rows():
    lengths = np.random.default_rng(0).integers(20, 257, 500)
    *full, _ = plan(lengths, np.full(500, 10), READING, engine(lambda shape: True))
    assert len({job.shape for job in full}) > 4
    assert all(len(job.windows) == job.shape.rows for job in full)


def test_one_batch_of_work_is_shared_between_two_cores(monkeypatch):
    monkeypatch.setattr(planning, "usable_cores", lambda: 2)
    jobs = list(plan(np.full(64, 128), np.full(64, 10), READING, engine(lambda shape: False)))
    assert max(len(job.windows) for job in jobs) == 32
