"""absl flags, made from the fields of the settings."""

import dataclasses
import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absl import flags

from gebidaf.config import (
    EXPORT_FORMATS,
    SAMPLE_DIR,
    SHARED_GROUPS,
    Settings,
    names_of,
    pick,
    setting,
)
from gebidaf.errors import InputError
from gebidaf.files import read_text
from gebidaf.models.registry import MODELS, architecture_groups

MODE_NAMES = (
    "train", "official_eval", "eval", "compare", "show_examples", "answer", "check_data", "serve",
    "export",
)  # fmt: skip


@dataclass(frozen=True)
class Command(Settings):
    """What to do, with which model and files."""

    mode: str = setting("train", "What to do.", choices=MODE_NAMES)
    gpu: str = setting("", "The GPU to use; 0,1 trains on two, and -1 uses none.")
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


def _setting_groups() -> list[type[Settings]]:
    return [*architecture_groups(), *SHARED_GROUPS]


def _groups() -> list[type[Settings]]:
    return [Command, *_setting_groups()]


def define_flags() -> flags.FlagValues:
    values = flags.FlagValues()
    for group in _groups():
        for field in dataclasses.fields(group):
            if field.name not in values:
                _DEFINERS[field.type](
                    field.name, field.default, field.metadata["help"], flag_values=values
                )
    return values


def parse(arguments: Sequence[str]) -> tuple[Command, dict[str, Any]]:
    """The command, and those settings that were given: the rest follow the model."""
    values = define_flags()
    try:
        _, *stray = values(["gebidaf", *_expanded(arguments, Path(), ())])
    except flags.Error as error:
        raise InputError(str(error)) from None
    if stray:
        raise InputError(f"unexpected argument {stray[0]!r}; flags look like --mode=train")
    given: dict[str, Any] = {name: values[name].value for name in values if values[name].present}
    for name, value in given.items():
        if name.endswith(("_path", "_dir")):  # a shell leaves the tilde of --flag=~/x alone
            given[name] = os.path.expanduser(value)
    if "gpu" in given:
        os.environ["CUDA_VISIBLE_DEVICES"] = given["gpu"]
        if "," in given["gpu"] and not os.environ.get("TF_CONFIG"):
            given.setdefault("strategy", "mirrored")
    return pick(Command, given), {
        name: given[name] for name in given.keys() & names_of(*_setting_groups())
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
        places = (folder / name, Path(name), SAMPLE_DIR / f"{name}.flags")
        path = next((place for place in places if place.is_file()), Path(name))
        if path.resolve() in reading:
            raise InputError(f"the flag file {path} includes itself")
        lines = [line.strip() for line in read_text(path).splitlines()]
        lines = [line for line in lines if line and not line.startswith(("#", "//"))]
        yield from _expanded(lines, path.parent, (*reading, path.resolve()))


def help_text(modes: Mapping[str, str]) -> str:
    lines = ["usage: gebidaf --mode=MODE [--flag=value ...] [--flagfile=FILE]", "", "Modes:"]
    lines += [f"  {name:<15}{summary}" for name, summary in modes.items()]
    preset = {name for spec in MODELS.values() for name in spec.preset}
    for group in _groups():
        lines += ["", group.__doc__ or ""]
        for field in (f for f in dataclasses.fields(group) if f.name in group.__annotations__):
            name = f"--[no]{field.name}" if field.type in (bool, bool | None) else f"--{field.name}"
            text = field.metadata["help"]
            if choices := field.metadata["choices"]:
                text += f" One of {', '.join(choices)}."
            if field.default not in ("", None):
                text += f" [{field.default}{'*' * (field.name in preset)}]"
            lines.append(
                textwrap.fill(text, 100, initial_indent=f"  {name:<24}", subsequent_indent=" " * 26)
            )
    return "\n".join([*lines, "", "* gebidaf's default; other models have their own."])
