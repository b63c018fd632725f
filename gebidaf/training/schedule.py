"""How long a run is, and its learning rate along the way."""

import timeit
from collections import Counter
from collections.abc import Callable
from functools import partial
from statistics import median

from gebidaf.config import Recipe
from gebidaf.data.curriculum import BatchPlan, Curriculum
from gebidaf.errors import InputError


def check_recipe(recipe: Recipe) -> None:
    has_end = recipe.num_epochs or recipe.max_steps or recipe.minutes
    if not has_end and (recipe.decay_fraction or recipe.crop_fraction):
        raise InputError("decay_fraction and crop_fraction need num_epochs, max_steps or minutes")


def learning_rate(recipe: Recipe, step: int, total_steps: int) -> float:
    """Linear warm-up, a plateau, and linear decay. `step` counts from 1."""
    factor = min(1.0, step / max(recipe.warmup_steps, 1))
    if recipe.decay_fraction:
        factor = min(factor, (total_steps + 1 - step) / (recipe.decay_fraction * total_steps))
    return recipe.learning_rate * factor


def counted_steps(recipe: Recipe, curriculum: Curriculum) -> int:
    """The steps that num_epochs and max_steps allow; 0 for no limit."""
    epochs = recipe.num_epochs and recipe.num_epochs * len(curriculum.first_epoch(cropped=False))
    return min((limit for limit in (epochs, recipe.max_steps) if limit), default=0)


def seconds_per_step(
    curriculum: Curriculum, rehearse: Callable[[BatchPlan], None], timings: int = 5
) -> float:
    """Times each shape that the run will use, which also compiles it."""
    share = curriculum.recipe.crop_fraction
    seconds = 0.0
    for cropped, weight in ((True, share), (False, 1 - share)):
        plans = curriculum.first_epoch(cropped) if weight else []
        counts = Counter(plan.bucket for plan in plans)
        for plan in {plan.bucket: plan for plan in plans}.values():
            rehearse(plan)
            # A fixed number of times, since workers have to take the same steps.
            times = timeit.repeat(partial(rehearse, plan), number=1, repeat=timings)
            seconds += weight * median(times) * counts[plan.bucket] / len(plans)
    return seconds


def evaluation_seconds(curriculum: Curriculum, step_seconds: float, tokens: int) -> float:
    """An estimate: a third of training's time for each token, and a wait for tracing."""
    recipe = curriculum.recipe
    whole = curriculum.first_epoch(cropped=False)
    size = sum(plan.bucket[0] for plan in whole) / len(whole)
    size += recipe.crop_fraction * (min(recipe.crop_len, size) - size)
    return tokens * step_seconds / (3 * size * recipe.batch_size) + min(tokens / 50_000, 25) + 3
