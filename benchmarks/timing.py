"""What the measurements share."""

import multiprocessing
import os
import resource
import subprocess
import time
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from gebidaf.formats.examples import Example

Figures = dict[str, float]


def matrix_product_rate() -> float:
    """GFLOP/s of NumPy's float32 product of two 2048-square matrices, at its best."""
    matrix = np.random.default_rng(0).random((2048, 2048), np.float32)
    return 2 * 2048**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=20)) / 1e9


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `function` in a fresh process, so that no measurement warms or crowds another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def median_ms(ask: Callable[[str, str], Any], examples: Sequence[Example]) -> float:
    return 1000 * median(seconds(ask, example.question, example.context) for example in examples)


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def command(arguments: Sequence[str | Path], repeats: int = 1) -> Figures:
    """The median time and the peak memory of a cold process."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - started)
        if status:
            raise subprocess.CalledProcessError(status, arguments)
    return {"seconds": median(times), "peak_gb": usage.ru_maxrss * 1024 / 1e9}


def whole_paragraphs(examples: Sequence[Example], questions: int) -> list[Example]:
    """About that many questions, from evenly spaced paragraphs."""
    paragraphs = [list(group) for _, group in groupby(examples, lambda example: example.context)]
    return [one for group in paragraphs[:: max(len(examples) // questions, 1)] for one in group]


def document(examples: Sequence[Example], words: int) -> str:
    text = "\n\n".join(dict.fromkeys(example.context for example in examples))
    return " ".join(text.split(" ")[:words])
