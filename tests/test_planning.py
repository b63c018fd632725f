import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gebidaf.config import Reading
from gebidaf.inference import planning
from gebidaf.inference.planning import plan_jobs


@given(
    st.lists(st.tuples(st.integers(1, 256), st.integers(0, 40)), min_size=1, max_size=300),
    st.integers(1, 10_000),
    st.sampled_from(["fixed", "loose", "none"]),
)
def test_each_window_is_read_once_in_a_shape_that_holds_it(windows, tokens, padding):
    sizes = np.array(windows)
    jobs = plan_jobs(sizes, Reading(question_len=40, batch_tokens=tokens), padding)
    assert sorted(index for job in jobs for index in job.windows) == list(range(len(windows)))
    for chosen, shape in jobs:
        assert 0 < len(chosen) <= shape.rows
        assert (sizes[chosen] <= shape[1:]).all()
        assert shape.rows == 1 or shape.rows * shape.context <= tokens
    assert padding != "fixed" or len({job.shape for job in jobs}) <= 4
    assert padding != "none" or len(jobs) == len(windows)


def test_one_batch_of_work_is_shared_between_two_cores(monkeypatch):
    monkeypatch.setattr(planning, "usable_cores", lambda: 2)
    jobs = plan_jobs(np.full((64, 2), (128, 10)), Reading(), "loose")
    assert max(len(job.windows) for job in jobs) == 32
