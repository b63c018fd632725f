"""A pretrained model's files, from a folder or from the Hugging Face hub."""

from pathlib import Path

from gebidaf.errors import InputError

HUB_PREFIX = "hf://"


def fetch(source: str | Path, name: str) -> Path:
    """The local path of the file `name` of a model, which is downloaded if need be.

    `source` is a folder, or a name on the hub with or without `hf://`.
    """
    if Path(source).is_dir():
        if not (Path(source) / name).is_file():
            raise InputError(f"the folder {source} has no {name}")
        return Path(source) / name
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(str(source).removeprefix(HUB_PREFIX), name))
    except Exception as error:  # The hub's several HTTP clients share no class of error.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"{source} is no folder, and its {name} could not be downloaded: {reason}"
        ) from None
