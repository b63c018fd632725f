"""The static word-piece table of a pretrained model, reduced. None of its encoder is used."""

import json
import re
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from gebidaf.errors import InputError
from gebidaf.files import read_json
from gebidaf.hub import fetch
from gebidaf.vectors.word_table import WordTable

_TABLE_NAME = re.compile(r"(^|\.)(word_embeddings|wte|shared|embed_tokens)\.weight$|^embeddings$")


def read_word_pieces(source: str, width: int) -> WordTable:
    """`source` is a folder or a Hugging Face name, with model.safetensors and tokenizer.json."""
    tokenizer = read_json(path := fetch(source, "tokenizer.json"))
    if not isinstance(tokenizer, dict) or "vocab" not in tokenizer.get("model", {}):
        raise InputError(f"{path} is not a tokenizer with a vocabulary")
    tokenizer |= {"padding": None, "truncation": None}
    rows = _reduce(_read_rows(fetch(source, "model.safetensors")), width)
    if len(tokenizer["model"]["vocab"]) > len(rows):
        raise InputError(f"{source}: the tokenizer has more pieces than the table has rows")
    scales = np.maximum(np.abs(rows).max(1), 1e-9) / 127
    quantised = np.rint(rows / scales[:, None]).astype(np.int8)
    index = json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":"))
    return WordTable(quantised, scales.astype(np.float32), index, True)


def read_safetensors(path: Path, names: re.Pattern[str] | None = None) -> dict[str, np.ndarray]:
    """Another library's tensors, or those whose names match, in float32."""
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    try:
        with safe_open(path, "np") as file:
            chosen = filter(names.search, file.keys()) if names else file.keys()
            return {name: file.get_tensor(name).astype(np.float32, copy=False) for name in chosen}
    except (SafetensorError, OSError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _read_rows(path: Path) -> np.ndarray:
    for rows in read_safetensors(path, _TABLE_NAME).values():
        return rows
    raise InputError(f"{path} holds no table of word embeddings")


def _reduce(rows: np.ndarray, width: int) -> np.ndarray:
    """Centres and normalises the rows, and keeps their main components at unit variance overall."""
    rows = rows - rows.mean(0)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    rows -= rows.mean(0)
    _, components = np.linalg.eigh(rows.T @ rows)
    rows = rows @ components[:, ::-1][:, :width]
    return rows / rows.std()
