"""Each layer against its equations in plain NumPy, on one example beside a longer batch mate."""

import numpy as np
import pytest

from gebidaf import backend
from gebidaf.backend import keras
from gebidaf.layers import alignment, attention, embedding, encoder_block, heads, mixtures
from gebidaf.layers.dropout import Dropout
from gebidaf.layers.recurrent import BiRNN
from gebidaf.training import optimizers

ops = keras.ops
WIDTH = 8
RNG = np.random.default_rng(0)
CONTEXT, QUESTION = (RNG.normal(size=(2, length, WIDTH)).astype("f") for length in (7, 5))
IN_CONTEXT, IN_QUESTION = np.arange(7) < [[5], [7]], np.arange(5) < [[3], [5]]
LIKENESS = RNG.normal(size=(2, 7, 5)).astype("f")
C, Q = CONTEXT[0, :5], QUESTION[0, :3]


def run(layer, *inputs, **options):
    """Calls the layer with random weights, none of them left at zero or one."""
    layer(*inputs, **options)
    for weight in layer.weights:
        weight.assign(RNG.normal(size=weight.shape) * weight.shape[0] ** -0.5)
    return keras.tree.map_structure(np.asarray, layer(*inputs, **options))


def multiplied(wide):
    return np.asarray(mixtures.multiplied(wide))


def check(actual, expected):
    np.testing.assert_allclose(actual[0, : len(expected)], expected, rtol=1e-3, atol=1e-4)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def affine(layer, x):
    return x @ layer.kernel.numpy() + (layer.bias.numpy() if layer.use_bias else 0)


def relu(x):
    return np.maximum(x, 0)


def normed(layer, x):
    centred = x - x.mean(-1, keepdims=True)
    return (
        centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * layer.gamma.numpy()
        + layer.beta.numpy()
    )


@pytest.mark.parametrize("by_max", [True, False])
def test_bidirectional_attention(by_max):
    layer = attention.BidirectionalAttention(by_max)
    parts, _ = run(layer, CONTEXT, QUESTION, IN_CONTEXT, IN_QUESTION)
    w = np.concatenate([weight.numpy() for weight in layer.weights])
    s = np.array([[w @ np.concatenate([c, q, c * q]) for q in Q] for c in C])
    a = softmax(s, 1) @ Q
    b = softmax(s.max(1)) @ C if by_max else softmax(s, 1) @ softmax(s, 0).T @ C
    check(multiplied(parts), np.hstack([C, a, C * a, C * b]))


def test_co_attention():
    layer = attention.CoAttention(WIDTH)
    output = run(layer, CONTEXT, QUESTION, IN_CONTEXT, IN_QUESTION)
    affinity = C @ np.tanh(affine(layer.projection, Q)).T
    check(multiplied(output), softmax(affinity, 1) @ (softmax(affinity, 0).T @ C))


def test_dot_product_attention():
    output = attention.attend(attention.dot_products(CONTEXT, QUESTION), QUESTION, IN_QUESTION)
    check(multiplied(output), softmax(C @ Q.T) @ Q)


def test_multiplicative_self_attention():
    layer = attention.MultiplicativeSelfAttention(WIDTH)
    output = run(layer, CONTEXT, IN_CONTEXT)
    check(multiplied(output), softmax(C @ layer.bilinear.kernel.numpy() @ C.T / np.sqrt(WIDTH)) @ C)


@pytest.mark.parametrize("order", ["m", "tm", "tmt", "mtm"])
def test_an_unmultiplied_mixture_acts_as_its_product(order):
    kinds = {"t": CONTEXT, "m": mixtures.Mixture(LIKENESS, QUESTION)}
    wide = keras.tree.map_structure(ops.array, [kinds[kind] for kind in order])
    whole = np.concatenate([CONTEXT if kind == "t" else LIKENESS @ QUESTION for kind in order], -1)
    masks = RNG.random((2, whole.shape[-1])).astype("f")
    check(multiplied(Dropout(masks)(wide)), whole[0] * masks[0])
    for layer in (BiRNN(3, "gru"), attention.MultiplicativeSelfAttention(whole.shape[-1])):
        output = run(layer, wide, IN_CONTEXT)
        check(multiplied(output), multiplied(layer(whole, IN_CONTEXT))[0])


def test_pooling():
    layer = attention.Pooling()
    check(run(layer, QUESTION, IN_QUESTION), softmax(affine(layer.score, Q).T) @ Q)


def test_question_alignment():
    layer, summary = alignment.QuestionAlignment(WIDTH), QUESTION[:, :1]
    output, _ = run(layer, CONTEXT, QUESTION, summary, LIKENESS, IN_QUESTION, drop=Dropout())
    c = normed(layer.norm, C)
    scores = c @ (Q * layer.match.numpy() + affine(layer.key, Q)).T / 2 / np.sqrt(WIDTH)
    weights = softmax(scores + layer.likeness_weight.numpy() * LIKENESS[0, :5, :3])
    compared = np.hstack([c * (weights @ Q), c * (1 + affine(layer.scale, Q[0]))])
    shift = affine(layer.shift, weights @ np.hstack([Q, Q * Q[0]]))
    check(output, C + relu(affine(layer.fuse, compared)) + shift)


def test_rereading():
    layer = alignment.Rereading(WIDTH)
    output = run(layer, QUESTION, CONTEXT, LIKENESS, IN_CONTEXT)
    c = normed(layer.context_norm, C)
    scores = affine(layer.query, Q) @ c.T / np.sqrt(WIDTH) + 2 * LIKENESS[0, :5, :3].T
    found = softmax(scores) @ c
    check(output, normed(layer.norm, Q + relu(affine(layer.fuse, np.hstack([found, found * Q])))))


def test_self_alignment_leaves_out_the_token_itself():
    layer = alignment.SelfAlignment(WIDTH)
    output = run(layer, CONTEXT, IN_CONTEXT, drop=Dropout())
    c = normed(layer.norm, C)
    scores = affine(layer.query, c) @ c.T / np.sqrt(WIDTH)
    np.fill_diagonal(scores, -np.inf)
    found = softmax(scores) @ c
    check(output, C + relu(affine(layer.fuse, np.hstack([found, c * found]))))


def test_encoder_block():
    block = encoder_block.EncoderBlock(WIDTH, 2, 5)
    output = run(block, CONTEXT, IN_CONTEXT, drop=Dropout())
    x = affine(block.project_in, C)
    *convolutions, heads = block.mixers
    for norm, convolution in zip(block.norms, convolutions, strict=False):
        channels = zip(normed(norm, x).T, convolution.depthwise.numpy().T, strict=True)
        mixed = np.array([np.correlate(channel, taps, "same") for channel, taps in channels]).T
        x = x + relu(affine(convolution.pointwise, mixed))
    split = (np.hsplit(affine(layer, normed(block.norms[2], x)), 8) for layer in heads.projections)
    x = x + affine(
        heads.merge, np.hstack([softmax(q @ k.T / 4) @ v for q, k, v in zip(*split, strict=True)])
    )
    x = x + affine(block.feed_forward, relu(affine(block.hidden, normed(block.norms[3], x))))
    check(output, affine(block.project_out, x))


def test_highway():
    layer = embedding.Highway(WIDTH)
    output = run(layer, CONTEXT)
    gate = 1 / (1 + np.exp(-affine(layer.gate, C)))
    check(output, gate * relu(affine(layer.transform, C)) + (1 - gate) * C)


def test_concatenated():
    layer = heads.Concatenated(3, 2)
    output = run(layer, [CONTEXT, CONTEXT**2])
    kernel = np.vstack([part.kernel.numpy() for part in layer.parts])
    check(output, np.hstack([C, C**2]) @ kernel + layer.parts[0].bias.numpy())


def test_character_cnn_is_a_convolution():
    layer, characters = embedding.CharacterCNN(4, 6), RNG.integers(200, size=(3, 9))
    output = run(layer, characters)
    convolved = ops.conv(layer.embedding(characters), layer.filters.kernel.numpy().reshape(5, 4, 6))
    expected = relu(np.asarray(convolved) + layer.filters.bias.numpy()).max(1)
    np.testing.assert_allclose(output, expected, atol=1e-5)


def test_dropout_deals_out_fresh_columns_with_one_mask_for_all_steps():
    masks = RNG.random((2, 2 * WIDTH)).astype("f")
    drop = Dropout(masks)
    check(np.asarray(drop(CONTEXT)), C * masks[0, :WIDTH])
    check(np.asarray(drop(QUESTION)), Q * masks[0, WIDTH:])


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_fused_rnn_has_the_outputs_and_gradients_of_keras(cell, xla):
    units = 3
    fused = BiRNN(units, cell)
    stock = keras.layers.Bidirectional(
        getattr(keras.layers, cell.upper())(units, return_sequences=True)
    )
    plain_outputs = run(fused, CONTEXT, IN_CONTEXT)
    stock(CONTEXT)
    upstream = RNG.normal(size=(2, 7, 2 * units)).astype("f") * IN_CONTEXT[:, :, None]

    def by_fused(weights):
        outputs, _ = fused.stateless_call(weights[1:], [], weights[0], IN_CONTEXT, training=True)
        return ops.sum(outputs * upstream), outputs

    def by_stock(weights):
        inputs, *rest = weights
        for index in (2, 5) if cell == "gru" else ():
            recurrent_bias = ops.concatenate([ops.zeros(2 * units), rest[index][3 * units :]])
            rest[index] = ops.stack([rest[index][: 3 * units], recurrent_bias])
        seeds = [variable.value for variable in stock.non_trainable_variables]
        outputs, _ = stock.stateless_call(rest, seeds, inputs, mask=ops.array(IN_CONTEXT))
        return ops.sum(outputs * upstream), outputs

    weights = [ops.array(value) for value in (CONTEXT, *fused.get_weights())]
    _, outputs, gradients = backend.compiled(lambda w: backend.differentiate(by_fused, w), xla)(
        weights
    )
    _, expected, expected_gradients = backend.differentiate(by_stock, weights)
    for actual in (outputs, plain_outputs):
        np.testing.assert_allclose(
            np.asarray(actual)[IN_CONTEXT], np.asarray(expected)[IN_CONTEXT], atol=1e-5
        )
    for actual, wanted in zip(gradients, expected_gradients, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "stock"),
    [
        ("adam", lambda: keras.optimizers.Adam(0.1, epsilon=1e-8)),
        ("adadelta", lambda: keras.optimizers.Adadelta(0.1, rho=0.9, epsilon=1e-6)),
        ("muon", lambda: keras.optimizers.Muon(0.1, weight_decay=None)),
    ],
)
def test_optimizers_take_the_steps_of_keras(name, stock):
    shapes = [(16, 24), (24, 16), (16, 16), (16, 24)]
    weights = [RNG.normal(size=shape).astype("f") for shape in shapes]
    variables, optimizer = [keras.Variable(weight.copy()) for weight in weights], stock()
    rules = [optimizers.rule_for(name, "kernel", shape, gates=3) for shape in shapes]
    slots = [[np.zeros(shape, "f")] * rules[0].slots for shape in shapes]
    for step in range(1, 4):
        gradients = [ops.array(RNG.normal(size=shape).astype("f")) for shape in shapes]
        optimizer.apply(gradients, variables)
        correction = optimizers.bias_correction(step)
        directions, slots = optimizers.descend(rules, gradients, slots, correction)
        weights = [w - 0.1 * np.asarray(d) for w, d in zip(weights, directions, strict=True)]
    for weight, variable in zip(weights, variables, strict=True):
        np.testing.assert_allclose(weight, variable.numpy(), atol=0.02 if name == "muon" else 1e-4)


def test_muon_treats_each_gate_as_its_own_matrix():
    gradient = RNG.normal(size=(24, 48)).astype("f")
    matrices = [gradient, *np.hsplit(gradient, 3)]
    names = ["forward_input_kernel", "kernel", "kernel", "kernel"]
    rules = [
        optimizers.rule_for("muon", n, m.shape, 3) for n, m in zip(names, matrices, strict=True)
    ]
    (together, *apart), _ = optimizers.descend(rules, matrices, [[0 * m] for m in matrices], 1)
    np.testing.assert_allclose(together, np.hstack(apart), atol=0.01)
