"""SQuAD and GloVe from their makers: with progress, size checked, and never half a file."""

from pathlib import Path
from typing import NamedTuple

from gebidaf.errors import InputError
from gebidaf.files import replacing


class Remote(NamedTuple):
    url: str
    size: int


_SQUAD = "https://rajpurkar.github.io/SQuAD-explorer/dataset/"
_GLOVE = "https://downloads.cs.stanford.edu/nlp/data/"
REMOTES = {
    "train-v1.1.json": Remote(_SQUAD, 30_288_272),
    "dev-v1.1.json": Remote(_SQUAD, 4_854_279),
    "train-v2.0.json": Remote(_SQUAD, 42_123_633),
    "dev-v2.0.json": Remote(_SQUAD, 4_370_528),
    "glove.6B.zip": Remote(_GLOVE, 862_182_613),
    "glove.840B.300d.zip": Remote(_GLOVE, 2_176_768_927),
}
_OFFLINE_ADVICE = (
    "Pass --train_path, --dev_path and --glove_path to use files that you have, "
    "or try the offline quick start: gebidaf --flagfile=quick_start"
)


def squad_file(folder: Path, split: str, version: str) -> Path:
    name = f"{split}-v{version}.json"
    return _first_present(folder, name, f"{name}.gz") or download(folder, name)


def glove_file(folder: Path, corpus: str, width: int) -> Path:
    text = f"glove.{corpus}.{width}d.txt"
    archive = "glove.6B.zip" if corpus == "6B" else "glove.840B.300d.zip"
    if present := _first_present(folder, text, f"{text}.gz", archive):
        return present
    if width not in ((50, 100, 200, 300) if corpus == "6B" else (300,)):
        raise InputError(f"GloVe {corpus} does not come with embedding_size={width}")
    return download(folder, archive)


def _first_present(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def download(folder: Path, name: str) -> Path:
    import pooch
    import requests

    remote = REMOTES[name]
    with replacing(folder / name) as scratch:
        try:
            fetch = pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=20)
            fetch(remote.url + name, scratch, None)
        except requests.RequestException as error:
            reason = getattr(error.response, "status_code", type(error).__name__)
            message = f"cannot download {remote.url}{name} ({reason}). {_OFFLINE_ADVICE}"
            raise InputError(message) from None
        if (size := scratch.stat().st_size) != remote.size:
            raise InputError(f"{remote.url}{name} came with {size:,} bytes, not {remote.size:,}")
    return folder / name
