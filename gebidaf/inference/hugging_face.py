"""A BERT, RoBERTa or DistilBERT model from the Hugging Face hub or a folder, as a `transformer`.

Only its configuration, its tokenizer's tables and its safetensors are read: none of its code runs.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gebidaf.config import Reading, pick
from gebidaf.data.tokens import GAP_KINDS
from gebidaf.errors import InputError
from gebidaf.files import read_json
from gebidaf.hub import fetch
from gebidaf.inference.saved import TrainedModel
from gebidaf.models.presets import BUILT_IN, TransformerSettings
from gebidaf.vectors.vocabulary import Vocabulary
from gebidaf.vectors.word_pieces import read_safetensors
from gebidaf.vectors.word_table import WordTable

# Our name for each part of a layer, with BERT's and RoBERTa's, and then DistilBERT's.
_PARTS = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "merge": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "expand": ("intermediate.dense", "ffn.lin1"),
    "contract": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}
_PREFIXES = re.compile(r"^(?:(?:bert|roberta|distilbert)\.)?(?:(?:encoder|transformer)\.)?")


def read_hugging_face(source: str | Path, needs_head: bool) -> TrainedModel:
    config = read_json(fetch(source, "config.json"))
    kind = config.get("model_type") if isinstance(config, dict) else None
    if kind not in ("bert", "roberta", "distilbert"):
        raise InputError(f"{source} is a {kind} model; only BERT, RoBERTa and DistilBERT are read")
    activation = config.get("hidden_act", config.get("activation", "gelu"))
    if activation != "gelu" or config.get("position_embedding_type", "absolute") != "absolute":
        raise InputError(f"{source} departs from BERT's GELU or its absolute positions")
    tensors = {
        _PREFIXES.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
        for name, tensor in read_safetensors(fetch(source, "model.safetensors")).items()
    }
    if needs_head and "qa_outputs.weight" not in tensors:
        raise InputError(
            f"{source} has no question-answering head; train one with --init_from={source}"
        )
    tokenizer = _tokenizer(source, kind)
    try:
        weights = _weights(tensors, config, kind)
        architecture = _architecture(weights, config, tokenizer["model"]["vocab"], kind)
        rows = tensors["embeddings.word_embeddings.weight"]
    except KeyError as error:
        raise InputError(f"{source} is not a whole {kind} model: it lacks {error}") from None
    index = json.dumps(tokenizer | {"padding": None, "truncation": None}, separators=(",", ":"))
    vocabulary = Vocabulary(WordTable(rows, np.ones(len(rows), np.float32), index, True), [], {})
    usual, room = BUILT_IN["transformer"].preset, architecture.max_pieces - 4
    lengths = {
        "context_len": min(usual["context_len"], room * 3 // 4),
        "question_len": min(usual["question_len"], room // 4),
    }
    reading = pick(Reading, {**usual, **lengths})
    return TrainedModel(architecture, reading, vocabulary, True, False, weights=weights)


def _tokenizer(source: str | Path, kind: str) -> dict[str, Any]:
    """Its tokenizer.json. Models from before that file have only the tables that it is made of."""
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

    try:
        path = fetch(source, "tokenizer.json")
    except InputError:
        if kind == "roberta":
            tables = (str(fetch(source, name)) for name in ("vocab.json", "merges.txt"))
            return json.loads(ByteLevelBPETokenizer(*tables).to_str())
        lowercase = read_json(fetch(source, "tokenizer_config.json")).get("do_lower_case", True)
        table = str(fetch(source, "vocab.txt"))
        return json.loads(BertWordPieceTokenizer(table, lowercase=lowercase).to_str())
    return read_json(path)


def _weights(
    tensors: Mapping[str, np.ndarray], config: Mapping[str, Any], kind: str
) -> dict[str, np.ndarray]:
    """Under our layers' names. PyTorch keeps a dense layer's kernel transposed."""
    positions = tensors["embeddings.position_embeddings.weight"]
    width = positions.shape[1]
    if kind == "roberta":  # It counts positions from after the padding's id.
        positions = positions[config.get("pad_token_id", 1) + 1 :]
    segments = tensors.get("embeddings.token_type_embeddings.weight", np.zeros((1, width)))
    fresh_head = np.random.default_rng(0).normal(0, 0.02, (2, width))
    weights = {
        "positions/embeddings": positions,
        "segments/embeddings": segments[[0, 1 if kind == "bert" and len(segments) > 1 else 0]],
        "gaps/embeddings": np.zeros((GAP_KINDS, width)),
        "norm/gamma": tensors["embeddings.LayerNorm.weight"],
        "norm/beta": tensors["embeddings.LayerNorm.bias"],
        "head/kernel": tensors.get("qa_outputs.weight", fresh_head).T,
        "head/bias": tensors.get("qa_outputs.bias", np.zeros(2)),
    }
    for layer in range(config.get("n_layers") or config["num_hidden_layers"]):
        for theirs, of_dense, of_norm in (("weight", "kernel", "gamma"), ("bias", "bias", "beta")):
            parts = {
                part: tensors[f"layer.{layer}.{names[kind == 'distilbert']}.{theirs}"].T
                for part, names in _PARTS.items()
            }
            side_by_side = [parts.pop(part) for part in ("query", "key", "value")]
            parts["query_key_value"] = np.concatenate(side_by_side, -1)
            for part, tensor in parts.items():
                name = of_norm if part.endswith("norm") else of_dense
                weights[f"layer_{layer}/{part}/{name}"] = tensor
    return {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in weights.items()}


def _architecture(
    weights: Mapping[str, np.ndarray], config: Mapping[str, Any], pieces: dict[str, int], kind: str
) -> TransformerSettings:
    max_pieces, width = weights["positions/embeddings"].shape
    cls, sep = ("<s>", "</s>") if kind == "roberta" else ("[CLS]", "[SEP]")
    return TransformerSettings(
        "transformer",
        width,
        transformer_layers=sum(name.endswith("merge/kernel") for name in weights),
        transformer_heads=config.get("n_heads") or config["num_attention_heads"],
        feed_forward_size=len(weights["layer_0/expand/bias"]),
        layer_norm_epsilon=config.get("layer_norm_eps", 1e-12),
        max_pieces=max_pieces,
        cls_piece=pieces[cls],
        sep_piece=pieces[sep],
        separators=2 if kind == "roberta" else 1,
    )
