"""Which run or model a command means."""

import os
from pathlib import Path

from gebidaf.cli.flags import Command
from gebidaf.config import BUNDLED
from gebidaf.errors import InputError

EXPERIMENTS = Path("experiments")


def named_run(command: Command) -> Path | None:
    if command.train_dir:
        return Path(command.train_dir)
    return EXPERIMENTS / command.experiment_name if command.experiment_name else None


def named_models(command: Command) -> list[str | Path]:
    if command.ckpt_load_dir:
        if Path(command.ckpt_load_dir).is_dir() and command.ckpt_load_dir != BUNDLED:
            return [command.ckpt_load_dir]  # its name may hold a comma
        names = filter(None, map(str.strip, command.ckpt_load_dir.split(",")))
        return [os.path.expanduser(name) for name in names]
    return [run] if (run := named_run(command)) else []


def models_to_score(command: Command) -> list[str | Path]:
    """Not the bundled reader if there is a run: nobody must hand its answers in as their own."""
    if named := named_models(command):
        return named
    marks = ("flags.json", "best_checkpoint", "model.json")
    runs = sorted({path.parent for mark in marks for path in EXPERIMENTS.glob(f"*/{mark}")})
    if len(runs) > 1:
        names = ", ".join(run.name for run in runs)
        raise InputError(
            f"{EXPERIMENTS} holds several runs; pass --experiment_name, one of: {names}"
        )
    return [*runs] or [BUNDLED]
