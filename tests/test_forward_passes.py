"""Each paper's whole network against its equations, written plainly in NumPy for one example."""

import numpy as np
import pytest
from conftest import TOWN

from gebidaf.data.batches import WINDOW, Batcher, Shape
from gebidaf.data.corpus import Corpus
from gebidaf.inference.loading import load_model
from gebidaf.models.network import build_network
from gebidaf.models.registry import configure

CONTEXT, QUESTION = 9, 6


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def relu(x):
    return np.maximum(x, 0)


def softmax(x):
    odds = np.exp(x - x.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


class Equations:
    def __init__(self, weights, batch):
        self.w, self.batch = weights, batch

    def dense(self, name, x):
        if f"{name}/part_0/kernel" in self.w:
            parts = sorted(n for n in self.w if n.startswith(f"{name}/") and n.endswith("kernel"))
            return x @ np.vstack([self.w[part] for part in parts]) + self.w[f"{name}/part_0/bias"]
        return x @ self.w[f"{name}/kernel"] + self.w.get(f"{name}/bias", 0)

    def words(self, side):
        return self.batch[side][0, : CONTEXT if side == "context" else QUESTION]

    def char_cnn(self, name, side):
        letters = self.batch["word_characters"][self.words(side)]
        embedded = self.w[f"{name}/characters/embeddings"][letters]
        runs = [
            embedded[:, i : i + 5].reshape(len(letters), -1) for i in range(letters.shape[1] - 4)
        ]
        return np.max([relu(self.dense(f"{name}/filters", run)) for run in runs], 0)

    def birnn(self, name, xs):
        forward = self.rnn(f"{name}/forward", xs)
        return np.hstack([forward, self.rnn(f"{name}/backward", xs[::-1])[::-1]])

    def rnn(self, name, xs):
        w, u, b = (self.w[f"{name}_{part}"] for part in ("input_kernel", "state_kernel", "bias"))
        h = c = np.zeros(len(u))
        outputs = []
        for x in xs:
            if u.shape[1] == 3 * len(u):
                (xz, xr, xn), (hz, hr, hn) = np.split(x @ w, 3), np.split(h @ u, 3)
                bz, br, bn, cn = np.split(b, 4)
                z, r = sigmoid(xz + hz + bz), sigmoid(xr + hr + br)
                h = z * h + (1 - z) * np.tanh(xn + bn + r * (hn + cn))
            else:
                i, f, g, o = np.split(x @ w + h @ u + b, 4)
                c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
                h = sigmoid(o) * np.tanh(c)
            outputs.append(h)
        return np.array(outputs)

    def similarity(self, c, q):
        parts = ("context", "question", "product")
        w = np.hstack([self.w[f"bidaf/similarity/{part}_weight"] for part in parts])
        return np.array([[w @ np.hstack([ci, qj, ci * qj]) for qj in q] for ci in c])

    def layer_norm(self, name, x):
        scaled = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return scaled * self.w[f"{name}/gamma"] + self.w[f"{name}/beta"]

    def block(self, name, x, convolutions):
        x = self.dense(f"{name}/project_in", x)
        for i in range(convolutions):
            normed = self.layer_norm(f"{name}/norm_{i}", x)
            taps = self.w[f"{name}/convolution_{i}/depthwise"]
            mixed = [np.convolve(a, b[::-1], "full") for a, b in zip(normed.T, taps.T, strict=True)]
            centred = np.transpose(mixed)[len(taps) // 2 :][: len(x)]
            x = x + relu(self.dense(f"{name}/convolution_{i}/pointwise", centred))
        normed = self.layer_norm(f"{name}/norm_{convolutions}", x)
        qkv = (self.dense(f"{name}/attention/{one}", normed) for one in ("query", "key", "value"))
        heads = zip(*(np.hsplit(one, 8) for one in qkv), strict=True)
        attended = np.hstack([softmax(q @ k.T / 4) @ v for q, k, v in heads])
        x = x + self.dense(f"{name}/attention/merge", attended)
        hidden = self.dense(f"{name}/hidden", self.layer_norm(f"{name}/norm_{convolutions + 1}", x))
        return self.dense(
            f"{name}/project_out", x + self.dense(f"{name}/feed_forward", relu(hidden))
        )

    def gebidaf(self):
        def encode(side):
            vectors = self.batch["word_vectors"][self.words(side)]
            spelled = self.char_cnn("encoder/char_cnn", side)
            return self.birnn("encoder/rnn", np.hstack([vectors, spelled]))

        c, q = encode("context"), encode("question")
        similarity = self.similarity(c, q)
        c2q, q2c = softmax(similarity) @ q, softmax(similarity.max(1)) @ c
        b = relu(self.dense("condense", np.hstack([c, c2q, c * c2q, c * q2c])))
        mean, variance = (self.w[f"batch_norm/moving_{name}"] for name in ("mean", "variance"))
        b = (b - mean) / np.sqrt(variance + 1e-3) * self.w["batch_norm/gamma"]
        b = b + self.w["batch_norm/beta"]
        affinity = c @ np.tanh(self.dense("co_attention/projection", q)).T
        a = np.hstack([b, softmax(affinity) @ softmax(affinity.T) @ c])
        r = self.birnn("model_rnn", a)
        scores = self.dense("self_attention/bilinear", a) @ a.T / np.sqrt(a.shape[1])
        e = self.birnn("self_attention_rnn", softmax(scores) @ a)
        o = sigmoid(self.dense("gate", r)) * self.birnn("merge_rnn", np.hstack([r, e]))
        start = relu(self.dense("start_hidden", np.hstack([a, o])))
        end = relu(self.dense("end_hidden", np.hstack([a, self.birnn("end_rnn", o)])))
        return self.dense("start_logit", start), self.dense("end_logit", end)

    def second_paper(self, characters, blocks):
        def encode(side):
            x = self.dense("word_projection", self.batch["word_vectors"][self.words(side)])
            x = np.hstack([x, self.char_cnn("char_cnn", side)]) if characters else x
            for name in ("highway_0", "highway_1"):
                gate = sigmoid(self.dense(f"{name}/gate", x))
                x = gate * relu(self.dense(f"{name}/transform", x)) + (1 - gate) * x
            x = self.birnn("encoder", x)
            return self.block("encoder_block", x, 4) if blocks else x

        c, q = encode("context"), encode("question")
        similarity = self.similarity(c, q)
        a, b = softmax(similarity) @ q, softmax(similarity) @ softmax(similarity.T) @ c
        flow = np.hstack([c, a, c * a, c * b])
        m = self.birnn("model_rnn_1", self.birnn("model_rnn_0", flow))
        for _ in range(3 * blocks):
            m = self.block("model_block", m, 2)
        of_flow = self.dense("flow_logits", flow)
        end = self.dense("end_logit", self.birnn("end_rnn", m))
        return of_flow[:, :1] + self.dense("start_logit", m), of_flow[:, 1:] + end


@pytest.mark.parametrize("name", ["gebidaf", "bidaf", "charbidaf", "charbidaf_attention"])
def test_a_network_computes_its_papers_equations(name):
    settings = {"model_name": name, "hidden_size": 6, "embedding_size": 256}
    architecture = configure(settings).architecture
    network, rng = build_network(architecture), np.random.default_rng(0)
    weights = {
        name: variable.numpy() + rng.uniform(-0.05, 0.05, variable.shape).astype("f")
        for name, variable in network.named_variables().items()
    }
    corpus = Corpus([("When was the ferry retired?", [TOWN])])
    batcher = Batcher(corpus, load_model("bundled:fast").vocabulary, architecture, 27, False)
    batch = batcher.batch(np.array([(0, 0, CONTEXT)], WINDOW), Shape(2, CONTEXT + 3, QUESTION + 2))
    outputs, _ = network.apply(network.ordered(weights), batch)

    plain = Equations(weights, batch)
    expected = (
        plain.gebidaf()
        if name == "gebidaf"
        else plain.second_paper("char" in name, "attention" in name)
    )
    for side, logits in zip(("start_logits", "end_logits"), expected, strict=True):
        assert np.ptp(logits) > 0.01
        np.testing.assert_allclose(outputs[side][0, :CONTEXT], logits[:, 0], atol=3e-4)
