"""The text of --help: everything, or one mode's flags with an example."""

import dataclasses
import textwrap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from absl import flags

from gebidaf.cli.flags import flag_groups, setting_groups
from gebidaf.config import Reading, Staging, names_of
from gebidaf.models.registry import MODELS

_RUN = "experiment_name train_dir plugin"
_MODEL = f"{_RUN} ckpt_load_dir careful weigh_by_f1 gpu engine xla"
_DATA = "json_in_path fields class_half"
_DOCUMENTS = "context_path index_dir"


class _Usage(NamedTuple):
    example: str
    flags: str


_USAGES = {
    "train": _Usage("--model_name=gebidaf_plus --minutes=25", f"{_RUN} gpu"),
    "official_eval": _Usage(
        "--ckpt_load_dir=bundled --json_in_path=sample", f"{_MODEL} {_DATA} json_out_path abstain"
    ),
    "eval": _Usage(
        "--ckpt_load_dir=bundled --json_in_path=sample --report_path=report.html",
        f"{_MODEL} {_DATA} predictions_path report_path abstain tune_threshold",
    ),
    "compare": _Usage(
        "--ckpt_load_dir=bundled:fast,bundled --json_in_path=sample",
        f"ckpt_load_dir plugin gpu {_DATA} abstain json",
    ),
    "show_examples": _Usage("--ckpt_load_dir=bundled", f"{_MODEL} {_DATA} seed"),
    "answer": _Usage(
        '--question="When did it open?" --context="It opened in 1911."',
        f"{_MODEL} {_DOCUMENTS} question context read_all top_k min_score abstain json",
    ),
    "check_data": _Usage("--json_in_path=sample", f"{_DATA} json_out_path"),
    "serve": _Usage("--port=8000", f"{_MODEL} {_DOCUMENTS} host port allowed_hosts"),
    "export": _Usage(
        "--export_format=onnx --export_dir=exported",
        f"{_RUN} ckpt_load_dir careful export_dir export_format quantise",
    ),
}


def help_text(modes: Mapping[str, str], mode: str | None, values: flags.FlagValues) -> str:
    """`modes` has each mode's summary."""
    if mode in _USAGES:
        example, names = _USAGES[mode].example, set(_USAGES[mode].flags.split())
        if mode == "train":
            names |= names_of(*setting_groups())
        elif mode != "check_data":
            names |= names_of(Reading, Staging)
        lines = [f"--mode={mode}: {modes[mode]}", "", f"  gebidaf --mode={mode} {example}"]
    else:
        names = names_of(*flag_groups())
        lines = ["usage: gebidaf --mode=MODE [--flag=value ...] [--flagfile=FILE]", "", "Modes:"]
        lines += [f"  {name:<15}{summary}" for name, summary in modes.items()]
        lines += ["", "--mode=MODE --help has one mode's flags, and --version the version."]
    lines += _flag_lines(names)
    if added := values.flags_by_module_dict().get("flags"):
        lines += ["", "From flags.py.", *(_line(f"--{one.name}", one.help) for one in added)]
    return "\n".join([*lines, "", "* gebidaf's default; other models have their own."])


def _flag_lines(names: set[str]) -> Iterator[str]:
    preset = {name for spec in MODELS.values() for name in spec.preset}
    for group in flag_groups():
        own = group.__annotations__.keys() & names
        if own:
            yield from ("", group.__doc__ or "")
        for field in (field for field in dataclasses.fields(group) if field.name in own):
            name = f"--[no]{field.name}" if field.type in (bool, bool | None) else f"--{field.name}"
            text = field.metadata.get("help", "")
            if choices := MODELS if field.name == "model_name" else field.metadata.get("choices"):
                text += f" One of {', '.join(choices)}."
            if field.default not in ("", None):
                text += f" [{field.default}{'*' * (field.name in preset)}]"
            yield _line(name, text)


def _line(name: str, text: str) -> str:
    return textwrap.fill(text, 100, initial_indent=f"  {name:<24}", subsequent_indent=" " * 26)
