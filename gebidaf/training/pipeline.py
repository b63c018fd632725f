"""Building padded batches ahead of the device: through tf.data, or on threads for JAX."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

from gebidaf import backend
from gebidaf.data.batches import Batch
from gebidaf.environment import usable_cores

_PARTS_AHEAD = 8
_MOST_THREADS = 4

StepInput = tuple[int, list[Batch]]
"""A step's number of examples, and the parts of its batch."""


def prefetched(builders: Iterator[Callable[[], StepInput]]) -> Generator[StepInput, None, None]:
    if backend.ON_TENSORFLOW:
        return _through_tf_data(build() for build in builders)
    return _on_threads(builders)


def _on_threads(builders: Iterator[Callable[[], StepInput]]) -> Generator[StepInput, None, None]:
    def on_device(build: Callable[[], StepInput]) -> StepInput:
        examples, parts = build()
        return examples, backend.jax.device_put(parts)

    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        futures = (pool.submit(on_device, build) for build in builders)
        ahead = deque(islice(futures, _PARTS_AHEAD))
        while ahead:
            ahead.extend(islice(futures, 1))
            yield ahead.popleft().result()


def _through_tf_data(steps: Iterator[StepInput]) -> Generator[StepInput, None, None]:
    if (first := next(steps, None)) is None:
        return
    tf = backend.tf
    # Steps differ in their number of parts, so the elements are single parts.
    elements = (
        (examples, len(parts), part) for examples, parts in chain([first], steps) for part in parts
    )
    count = tf.TensorSpec((), tf.int32)
    specs = {name: tf.TensorSpec([None] * a.ndim, a.dtype) for name, a in first[1][0].items()}
    dataset = tf.data.Dataset.from_generator(
        lambda: elements, output_signature=(count, count, specs)
    )
    options = tf.data.Options()
    options.autotune.enabled = False  # closing the stream would wait up to a minute for its thread
    stream = iter(dataset.prefetch(_PARTS_AHEAD).with_options(options))
    for examples, parts, part in stream:
        yield int(examples), [part, *(rest[2] for rest in islice(stream, int(parts) - 1))]
