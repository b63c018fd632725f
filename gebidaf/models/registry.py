"""The models that are known by name, and the settings in force for one of them."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from gebidaf.config import LENGTHS, SHARED_GROUPS, Architecture, Config, ModelSpec, names_of, pick
from gebidaf.errors import InputError
from gebidaf.models.presets import BUILT_IN, FINE_TUNING

MODELS = dict(BUILT_IN)
NetworkClass = TypeVar("NetworkClass", bound=type)


def register_model(
    name: str,
    settings: type[Architecture] = Architecture,
    preset: Mapping[str, Any] | None = None,
) -> Callable[[NetworkClass], NetworkClass]:
    """A class decorator that makes a `Network` trainable and loadable as `model_name`.

    The fields of `settings` become flags, and are saved with the model. `preset` gives the model
    its own defaults for any setting, such as `learning_rate`.
    """
    if name in BUILT_IN:
        raise InputError(f"{name} is a built-in model; choose another name")
    if taken := names_of(settings) & names_of(*SHARED_GROUPS):
        raise InputError(f"{name} cannot have a setting {min(taken)}: all models have that one")
    if unknown := (preset or {}).keys() - names_of(settings, *SHARED_GROUPS):
        raise InputError(f"the preset of {name} has an unknown setting: {min(unknown)}")

    def register(network: NetworkClass) -> NetworkClass:
        MODELS[name] = ModelSpec(network, settings, dict(preset or {}), FINE_TUNING)
        return network

    return register


def spec_of(model_name: str) -> ModelSpec:
    if model_name not in MODELS:
        raise InputError(
            f"there is no model {model_name!r}, only {', '.join(MODELS)}; "
            "for a model of your own, pass --plugin or import the file that registers it"
        )
    return MODELS[model_name]


def architecture_of(values: Mapping[str, Any]) -> Architecture:
    """The named model's own settings among `values`."""
    return pick(spec_of(values.get("model_name", Architecture.model_name)).settings, values)


def architecture_groups() -> list[type[Architecture]]:
    return list(dict.fromkeys([Architecture, *(spec.settings for spec in MODELS.values())]))


def check_names(model_name: str, given: Mapping[str, Any]) -> None:
    """Refuses a setting that would do nothing."""
    for name in sorted(given.keys() - names_of(spec_of(model_name).settings, *SHARED_GROUPS)):
        if name in names_of(*architecture_groups()):
            raise InputError(f"the model {model_name} has no setting {name}")
        raise InputError(f"unknown setting: {name}")


def check_architecture(saved: Architecture, given: Mapping[str, Any], owner: str | Path) -> None:
    for name, value in dataclasses.asdict(saved).items():
        if given.get(name, value) != value:
            raise InputError(f"{owner} has {name}={value}, which contradicts {given[name]}")


def configure(given: Mapping[str, Any], inherited: Mapping[str, Any] | None = None) -> Config:
    """The model's preset, under what a parent model or run hands down, under what was given."""
    values = dict(inherited or {})
    if given.keys() & LENGTHS:
        values |= dict.fromkeys(LENGTHS, 0)  # a stated length replaces the preset's
    values |= given
    if values.get("glove_path") and not given.get("word_pieces"):
        values["word_pieces"] = ""
    model_name = values.get("model_name", Architecture.model_name)
    check_names(model_name, given)
    values = {**spec_of(model_name).preset, **values}
    groups: list[Any] = [pick(group, values) for group in SHARED_GROUPS]
    return Config(architecture_of(values), *groups)
