"""The tf.data pipeline, which builds padded batches ahead of the device."""

from collections.abc import Generator, Iterator
from itertools import chain, islice

from gebidaf import backend
from gebidaf.data.batches import Batch

_PARTS_AHEAD = 8


def prefetched(
    steps: Iterator[tuple[int, list[Batch]]],
) -> Generator[tuple[int, list[Batch]], None, None]:
    """Streams each step's number of examples and its parts. JAX goes without tf.data."""
    if not backend.ON_TENSORFLOW or (first := next(steps, None)) is None:
        yield from steps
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
