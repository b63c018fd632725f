"""The chief's duties between steps: logs, evaluations, the best model and checkpoints."""

import dataclasses
import logging
import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from gebidaf.config import Config
from gebidaf.errors import InputError
from gebidaf.evaluation.assessment import Assessment, refit
from gebidaf.inference.keras_engine import KerasEngine
from gebidaf.inference.network_predictor import NetworkPredictor
from gebidaf.inference.predictor import Predictor
from gebidaf.inference.reader import Reader
from gebidaf.inference.saved import TrainedModel, TwoStageModel
from gebidaf.inference.two_stages import TwoStages
from gebidaf.models.network import build_network
from gebidaf.training.heat_map import heat_map
from gebidaf.training.logs import Metrics
from gebidaf.training.run_folder import Checkpoint, Progress, RunFolder, Traits
from gebidaf.training.step import State, Step
from gebidaf.training.training_data import TrainingData

logger = logging.getLogger(__name__)


def not_finite(step: int) -> InputError:
    return InputError(
        f"the loss is not finite at step {step}; the last good checkpoint is kept. "
        "Try a lower learning_rate"
    )


class Monitor:
    def __init__(
        self,
        folder: RunFolder,
        config: Config,
        identity: Mapping[str, Any],
        data: TrainingData,
        model: TrainedModel,
        step: Step,
        progress: Progress,
        fast: Predictor | None,
    ) -> None:
        """With a `fast` stage, the model is scored and saved as the second of two."""
        self.fast = fast
        self.folder = folder
        self.config = config
        self.identity = identity
        self.data = data
        self.model = model
        self.step = step
        self.progress = progress
        self.metrics = Metrics(folder.path, progress.step, progress.evaluated_step)
        self.metrics.hyperparameters(config.flat())
        # Scores come from float32, which is what a saved model is read in.
        mixed = config.runtime.mixed_precision
        network = build_network(model.architecture) if mixed else step.network
        self._engine = KerasEngine(network, config.runtime.xla)
        self._logged = dataclasses.replace(progress)
        # Older checkpoints stay until a step from the newest has had a finite loss.
        self._has_unproven_save = False

    def after_step(self, state: State, loss: float, norm: float, learning_rate: float) -> None:
        progress, every = self.progress, self.config.monitoring
        if self._has_unproven_save:
            self.folder.prune(every.keep)
            self._has_unproven_save = False
        progress.unlogged_loss += loss
        progress.unlogged_steps += 1
        if progress.step % every.print_every == 0 or progress.step == progress.total_steps:
            self._log(norm, learning_rate)
        if progress.step % every.eval_every == 0:
            self.evaluate(state)
        elif progress.step % every.save_every == 0:
            self.save(state)

    def diverged(self) -> None:
        if self._has_unproven_save:
            self.folder.drop_latest()

    def finish(self, state: State, interrupted: bool) -> None:
        progress = self.progress
        self.save(state)
        if interrupted:
            logger.info("stopped and saved at step %d; the same command resumes", progress.step)
        else:
            if progress.evaluated_step != progress.step:
                self.evaluate(state)
            logger.info("done: best dev F1 %.2f, in %s", progress.best_f1, self.folder.best)
        self.folder.prune(self.config.monitoring.keep)

    def _log(self, norm: float, learning_rate: float) -> None:
        now, before = self.progress, self._logged
        loss = now.unlogged_loss / now.unlogged_steps
        speed = (now.examples - before.examples) / (now.seconds - before.seconds)
        now.unlogged_loss, now.unlogged_steps = 0.0, 0
        self._logged = dataclasses.replace(now)
        seconds = round(now.seconds, 3)
        self.metrics.row(
            {"step": now.step, "examples": now.examples, "seconds": seconds, "loss": loss}
        )
        scalars = {
            "train/loss": loss,
            "train/learning_rate": learning_rate,
            "train/gradient_norm": norm,
            "train/examples_per_second": speed,
        }
        self.metrics.scalars(now.step, scalars)
        logger.info(
            "step %d: loss %.4f, gradient norm %.2f, %.0f examples/s", now.step, loss, norm, speed
        )

    def evaluate(self, state: State) -> None:
        """Scores the averaged weights, keeps them if they are the best yet, and saves."""
        progress, data = self.progress, self.data
        weights = state.average or state.weights
        self._engine.network.assign(weights)
        predictor: Predictor = NetworkPredictor(self.model, self._engine)
        if self.fast:
            predictor = TwoStages(self.fast, predictor, self.config.staging)
        devs = [Assessment(predictor, dev.corpus, dev.allows_no_answer) for dev in data.dev]
        if not math.isfinite(loss := fmean(dev.loss() for dev in devs)):
            self.diverged()
            raise not_finite(progress.step)
        predictor.calibration = refit(devs, self.config.monitoring.tune_threshold)
        abstains = [predictor.trained_on_unanswerable or dev.version_2 for dev in devs]
        scores = [dev.scores(abstain) for dev, abstain in zip(devs, abstains, strict=True)]
        sample = Assessment(predictor, data.train_sample, data.has_unanswerable)
        train_scores = sample.scores(predictor.trained_on_unanswerable)

        # Each dev file counts the same, whatever its size.
        f1, exact = (fmean(one[name] for one in scores) for name in ("f1", "exact_match"))
        row = {"step": progress.step, "dev_f1": f1, "dev_em": exact, "dev_loss": loss}
        scalars = {"dev/F1": f1, "dev/EM": exact, "dev/loss": loss}
        scalars |= {"train/F1": train_scores["f1"], "train/EM": train_scores["exact_match"]}
        if avna := [one["avna"] for one in scores if "avna" in one]:
            row["dev_avna"] = scalars["dev/AvNA"] = fmean(avna)
        for dev, one in zip(data.dev, scores, strict=True) if len(scores) > 1 else ():
            row[f"dev_f1/{dev.name}"] = scalars[f"dev/F1/{dev.name}"] = one["f1"]
        self.metrics.row(row)
        self.metrics.scalars(progress.step, scalars)
        self.metrics.cards(progress.step, devs[0].corpus.examples, devs[0].predictions(abstains[0]))
        self._show_attention(predictor)
        summary = ", ".join(f"{tag} {value:.2f}" for tag, value in scalars.items())
        logger.info("step %d: %s", progress.step, summary)

        if f1 > progress.best_f1:
            fitted = dataclasses.replace(predictor.calibration, dev_f1=f1, step=progress.step)
            named = dict(zip(self.step.names, map(np.asarray, weights), strict=True))
            model = dataclasses.replace(self.model, calibration=fitted, weights=named)
            if self.fast and self.fast.model:
                pair = TwoStageModel(self.fast.model, model, self.config.staging, fitted)
                self.folder.save_best_pair(pair, model)
            else:
                self.folder.save_best(model)
            progress.best_f1 = f1
        progress.evaluated_step = progress.step
        self.save(state)

    def _show_attention(self, predictor: Predictor) -> None:
        examples = self.data.dev[0].corpus.examples
        for number, example in enumerate((examples[0], examples[-1])):
            around = example.span[0] if example.span else 0
            attention = Reader(predictor).attention(example.question, example.context, around, 40)
            if attention.weights:
                image = heat_map(
                    attention.question_words, attention.context_words, attention.weights
                )
                self.metrics.image(self.progress.step, f"dev/attention_{number}", image)

    def save(self, state: State) -> None:
        traits = Traits(
            self.model.null_token, self.model.trained_on_unanswerable, self.model.calibration
        )
        checkpoint = Checkpoint(
            self.step.pack(state), self.progress, self.config.flat(), dict(self.identity), traits
        )
        self.folder.save(checkpoint)
        self._has_unproven_save = True
