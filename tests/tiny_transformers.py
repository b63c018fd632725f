"""Tiny BERT, RoBERTa and DistilBERT folders in Hugging Face's layout, and their plain equations."""

import json
import math

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

WIDTH, HEADS, INNER, LAYERS, POSITIONS = 16, 2, 24, 2, 130
_BERT = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
_DISTILBERT = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
)


def layer_names(kind, layer):
    if kind == "distilbert":
        return [f"distilbert.transformer.layer.{layer}.{name}" for name in _DISTILBERT.split()]
    return [f"{kind}.encoder.layer.{layer}.{name}" for name in _BERT.split()]


def write_model(folder, kind, texts, head=True):
    """Returns the tokenizer. RoBERTa's is saved as its two tables, as older models have it."""
    folder.mkdir()
    if kind == "roberta":
        tokenizer = ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>"]
        tokenizer.train_from_iterator(texts, 400, special_tokens=special, show_progress=False)
        tokenizer.save_model(str(folder))
    else:
        tokenizer = BertWordPieceTokenizer()
        tokenizer.train_from_iterator(texts, 300, show_progress=False)
        tokenizer.save(str(folder / "tokenizer.json"))
    config = {"model_type": kind, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    if kind == "distilbert":
        config = {"model_type": kind, "n_layers": LAYERS, "n_heads": HEADS}
    (folder / "config.json").write_text(json.dumps(config))

    tables = {"word": tokenizer.get_vocab_size(), "position": POSITIONS}
    tables |= {"bert": {"token_type": 2}, "roberta": {"token_type": 1}}.get(kind, {})
    shapes = {f"{kind}.embeddings.{n}_embeddings.weight": (k, WIDTH) for n, k in tables.items()}
    layers = {f"{kind}.embeddings.LayerNorm": (WIDTH,)} | (
        {"qa_outputs": (2, WIDTH)} if head else {}
    )
    sizes = [(WIDTH, WIDTH)] * 4 + [(WIDTH,), (INNER, WIDTH), (WIDTH, INNER), (WIDTH,)]
    for layer in range(LAYERS):
        layers |= dict(zip(layer_names(kind, layer), sizes, strict=True))
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(0)
    tensors = {
        name: rng.normal(len(shape) == 1 and name.endswith("weight"), 0.2, shape).astype("f")
        for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    return tokenizer


def plain_logits(folder, kind, ids, segments):
    """(pieces, 2), for one row."""
    tensors = load_file(folder / "model.safetensors")

    def linear(name, x):
        return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    def norm(name, x):
        scaled = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return scaled * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def embedded(name, rows):
        return tensors[f"{kind}.embeddings.{name}_embeddings.weight"][rows]

    x = embedded("word", ids) + embedded("position", np.arange(len(ids)) + 2 * (kind == "roberta"))
    if kind != "distilbert":
        x += embedded("token_type", segments if kind == "bert" else 0)
    x = norm(f"{kind}.embeddings.LayerNorm", x)
    for layer in range(LAYERS):
        *projections, merge, first_norm, expand, contract, second_norm = layer_names(kind, layer)
        heads = []
        for q, k, v in zip(*(np.hsplit(linear(p, x), HEADS) for p in projections), strict=True):
            odds = np.exp(q @ k.T / math.sqrt(WIDTH // HEADS))
            heads.append(odds / odds.sum(1, keepdims=True) @ v)
        x = norm(first_norm, x + linear(merge, np.hstack(heads)))
        inner = linear(expand, x)
        gelu = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(second_norm, x + linear(contract, gelu))
    return linear("qa_outputs", x)
