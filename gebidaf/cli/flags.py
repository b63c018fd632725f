"""absl flags, made from the fields of the settings."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from absl import flags

from gebidaf.cli.plugins import import_plugin
from gebidaf.config import (
    EXPORT_FORMATS,
    RECIPES_DIR,
    SAMPLE_DIR,
    SHARED_GROUPS,
    Settings,
    names_of,
    pick,
    setting,
)
from gebidaf.errors import InputError
from gebidaf.files import read_text
from gebidaf.models.registry import architecture_groups

MODE_NAMES = (
    "train", "official_eval", "eval", "compare", "show_examples", "answer", "check_data", "serve",
    "export",
)  # fmt: skip


@dataclass(frozen=True)
class Command(Settings):
    """What to do, with which model and files."""

    mode: str = setting("train", "What to do.", choices=MODE_NAMES)
    gpu: str = setting("", "The GPU to use; 0,1 trains on two, and -1 uses none.")
    plugin: str = setting("", "A Python file that registers models of your own.")
    experiment_name: str = setting("", "Names the run in experiments/; by default, the model.")
    train_dir: str = setting("", "The run's folder, in place of experiments/<name>.")
    ckpt_load_dir: str = setting("", "A run, a saved model or 'bundled'; a,b is an ensemble.")
    weigh_by_f1: bool = setting(False, "Weigh an ensemble's members by their dev F1.")
    json_in_path: str = setting("", "The data file to read, or 'sample'.")
    json_out_path: str = setting("", "The file to write; official_eval: predictions.json.")
    predictions_path: str = setting("", "eval: score this file in place of a model.")
    report_path: str = setting("", "eval: write the error analysis to this HTML file.")
    class_half: bool = setting(False, "Use only the second paper's 16 dev articles.")
    abstain: bool | None = setting(None, "Allow or forbid 'no answer'; by default, by the data.")
    question: str | None = setting(None, "answer: the question; without it, ask in a loop.")
    context: str | None = setting(None, "answer: the text.")
    context_path: str = setting("", "A document or a folder of them; - is standard input.")
    index_dir: str = setting("", "Keep context_path's texts and index here, to start sooner.")
    read_all: bool = setting(False, "answer: read all of a long text, not only its likely parts.")
    top_k: int = setting(3, "answer: how many answers.")
    min_score: float | None = setting(None, "answer: least score; 0 always answers.", 0, 1)
    json: bool = setting(False, "answer, compare: print JSON.")
    host: str = setting("127.0.0.1", "serve: the address to listen on.")
    allowed_hosts: str = setting("", "serve: host names to answer to beside localhost; a,b or *.")
    port: int = setting(8000, "serve: the port.", 0, 65535)
    export_dir: str = setting("exported", "export: a new or empty folder.")
    export_format: str = setting("saved_model", "export: what.", choices=EXPORT_FORMATS)
    quantise: bool = setting(False, "export: store dense layers in int8, for speed under ONNX.")


_DEFINERS: dict[Any, Any] = {
    str: flags.DEFINE_string,
    str | None: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    float | None: flags.DEFINE_float,
    bool: flags.DEFINE_boolean,
    bool | None: flags.DEFINE_boolean,
}


def setting_groups() -> list[type[Settings]]:
    return [*architecture_groups(), *SHARED_GROUPS]


def flag_groups() -> list[type[Settings]]:
    return [Command, *setting_groups()]


def define_flags(values: flags.FlagValues) -> flags.FlagValues:
    """Adds a flag for each setting that `values` lacks."""
    for group in flag_groups():
        for field in dataclasses.fields(group):
            if field.type not in _DEFINERS:
                raise InputError(f"the setting {field.name} must be a str, int, float or bool")
            if field.name not in values:
                text = field.metadata.get("help", "")
                _DEFINERS[field.type](field.name, field.default, text, flag_values=values)
    return values


def prepared(arguments: Sequence[str]) -> list[str]:
    """With each flag file's lines in its place. Plugins are imported now, since they add flags."""
    expanded = list(_expanded(arguments, Path(), ()))
    for gpu in values_of("gpu", expanded):  # A plugin loads the backend, which reads this once.
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    for plugin in values_of("plugin", expanded):
        import_plugin(plugin)
    return expanded


def values_of(name: str, arguments: Sequence[str]) -> list[str]:
    """What a flag is given as, for the few that are needed before all are parsed."""
    parts = [part for argument in arguments for part in argument.split("=", 1)]
    return [value for flag, value in pairwise(parts) if flag in (f"--{name}", f"-{name}")]


def parse(
    arguments: Sequence[str], values: flags.FlagValues | None = None
) -> tuple[Command, dict[str, Any]]:
    """The command, and those settings that were given: the rest follow the model."""
    arguments = prepared(arguments)
    values = define_flags(flags.FlagValues() if values is None else values)
    try:
        _, *stray = values(["gebidaf", *arguments])
    except flags.Error as error:
        raise InputError(str(error)) from None
    if stray:
        raise InputError(f"unexpected argument {stray[0]!r}; flags look like --mode=train")
    given: dict[str, Any] = {name: values[name].value for name in values if values[name].present}
    for name, value in given.items():
        # A shell leaves the tilde of --flag=~/x alone.
        if name.endswith(("_path", "_dir")) and isinstance(value, str):
            given[name] = os.path.expanduser(value)
    if "gpu" in given:
        if given["gpu"] not in ("", "-1"):
            given.setdefault("engine", "keras")
        if "," in given["gpu"] and not os.environ.get("TF_CONFIG"):
            given.setdefault("strategy", "mirrored")
    return pick(Command, given), {
        name: given[name] for name in given.keys() & names_of(*setting_groups())
    }


def _expanded(arguments: Sequence[str], folder: Path, reading: tuple[Path, ...]) -> Iterator[str]:
    """Puts each flag file's lines in its place. A file may name others that lie beside it."""
    rest = iter(arguments)
    for argument in rest:
        flag, equals, name = argument.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            yield argument
            continue
        name = os.path.expanduser(name if equals else next(rest, ""))
        recipe = f"{name.removeprefix('experiments/').removesuffix('.flags')}.flags"
        places = (folder / name, Path(name), SAMPLE_DIR / recipe, RECIPES_DIR / recipe)
        path = next((place for place in places if place.is_file()), Path(name))
        if path.resolve() in reading:
            raise InputError(f"the flag file {path} includes itself")
        lines = [line.strip() for line in read_text(path).splitlines()]
        lines = [line for line in lines if line and not line.startswith(("#", "//"))]
        yield from _expanded(lines, path.parent, (*reading, path.resolve()))
