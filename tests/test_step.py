"""Clipping, weight decay, the weight average and batch norm, through one real training step."""

import numpy as np
import pytest
from conftest import TINY

from gebidaf.models.registry import configure
from gebidaf.training.devices import open_devices
from gebidaf.training.first_model import first_model
from gebidaf.training.loop import Trainer
from gebidaf.training.training_data import gather

RATE, CLIP, DECAY = 0.1, 0.05, 0.5


@pytest.fixture(scope="module")
def step():
    """The trainer, the batch, its gradients, the state before and after, and the reported norm."""
    settings = {
        "model_name": "gebidaf",
        "self_attention": False,
        "hidden_size": 16,
        "batch_size": 4,
    }
    settings |= {"max_gradient_norm": CLIP, "weight_decay": DECAY, "average_decay": 0.9}
    config = configure(TINY | settings | {"dropout": 0.0})
    data = gather(config)
    trainer = Trainer(config, data, first_model(config, data, None), open_devices(config.runtime))
    [batch] = trainer._parts(trainer.curriculum.first_epoch(False)[0], 1)
    raw = trainer.step.gradients(batch, trainer.state.weights).gradients
    after, (_, norm, _) = trainer._step(trainer.state, [batch], 1, RATE, False)
    gradients = dict(zip(trainer.step.names, map(np.asarray, raw), strict=False))
    return trainer, batch, gradients, *map(trainer.step.pack, (trainer.state, after)), norm


def test_gradients_are_clipped_by_their_joint_norm(step):
    _, _, gradients, _, after, norm = step
    assert norm == pytest.approx(np.sqrt(sum((g * g).sum() for g in gradients.values())), rel=1e-4)
    assert norm > 2 * CLIP
    for name, gradient in gradients.items():  # Adam's first mean is a tenth of the gradient.
        np.testing.assert_allclose(after[f"slot_0/{name}"], 0.1 * gradient * CLIP / norm, atol=1e-7)


@pytest.mark.parametrize(("name", "decay"), [("gate/kernel", DECAY), ("batch_norm/gamma", 0)])
def test_matrices_decay_and_other_weights_do_not(step, name, decay):
    _, _, _, before, after, _ = step
    mean, square = after[f"slot_0/{name}"], after[f"slot_1/{name}"]
    adam = 0.001**0.5 / 0.1 * mean / (np.sqrt(square) + 1e-8)
    weight = before[f"weights/{name}"]
    expected = weight - RATE * (adam + decay * weight)
    np.testing.assert_allclose(after[f"weights/{name}"], expected, atol=1e-5)


def test_the_average_warms_up(step):
    trainer, _, _, before, after, _ = step
    for name in trainer.step.names:
        expected = 2 / 11 * before[f"weights/{name}"] + 9 / 11 * after[f"weights/{name}"]
        np.testing.assert_allclose(after[f"average/{name}"], expected, atol=1e-6)


def test_batch_norm_moves_towards_the_statistics_of_the_real_tokens(step, monkeypatch):
    trainer, batch, _, _, after, _ = step
    layer, seen = trainer.network.batch_norm, []
    monkeypatch.setattr(layer, "call", lambda inputs, **options: seen.append(inputs) or inputs)
    trainer.network.apply(trainer.state.weights, batch)
    tokens = np.asarray(seen[0])[batch["context"] > 0]
    assert len(tokens) < batch["context"].size
    mean, variance = (after[f"weights/batch_norm/moving_{name}"] for name in ("mean", "variance"))
    np.testing.assert_allclose(mean, 0.1 * tokens.mean(0), atol=1e-5)
    np.testing.assert_allclose(variance, 0.9 + 0.1 * tokens.var(0), atol=1e-5)
