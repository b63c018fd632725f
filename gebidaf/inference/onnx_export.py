"""The network as ONNX. tf2onnx converts all but the scans, which it would make slow Loops of:
each biRNN is traced as a stand-in operation, and that becomes ONNX's own GRU or LSTM."""

from functools import partial
from typing import Any

import numpy as np

from gebidaf.backend import Tensor, tf
from gebidaf.layers.mixtures import Wide, multiplied
from gebidaf.layers.recurrent import BiRNN
from gebidaf.models import Network

_OPSET = 18


def to_onnx(network: Network, weights: list[Tensor], signature: dict[str, Any]) -> bytes:
    """Uses `network` up: its recurrent layers no longer run afterwards."""
    from tf2onnx.tfonnx import process_tf_graph

    network.assign(weights)
    arrays = [weight.numpy() for weight in weights]
    for layer in network._flatten_layers():
        if isinstance(layer, BiRNN):
            stand_in = partial(_stand_in, layer.cell, layer.units, _onnx_weights(layer))
            layer.call = stand_in  # type: ignore[method-assign]

    def forward(*inputs: Tensor) -> dict[str, Tensor]:
        constants = [tf.constant(array) for array in arrays]
        return network.apply(constants, dict(zip(signature, inputs, strict=True)))[0]

    graph = tf.function(forward, autograph=False).get_concrete_function(*signature.values()).graph
    batch, outputs = dict(zip(signature, graph.inputs, strict=True)), graph.structured_outputs
    # tf2onnx's optimizers are left out: one of them miscompiles a transpose, and ONNX Runtime
    # has its own.
    converted = process_tf_graph(
        graph,
        opset=_OPSET,
        input_names=[tensor.name for tensor in batch.values()],
        output_names=[tensor.name for tensor in outputs.values()],
        tensors_to_rename={tensor.name: name for name, tensor in (batch | outputs).items()},
        custom_op_handlers={"PyFunc": (_to_recurrent_node, [])},
    )
    return converted.make_model(network.architecture.model_name).SerializeToString()


def _onnx_weights(layer: BiRNN) -> list[np.ndarray]:
    """ONNX's W, R and B, each with both directions."""
    order = [0, 1, 2] if layer.cell == "gru" else [0, 3, 1, 2]
    columns = np.arange(len(order) * layer.units).reshape(-1, layer.units)[order].ravel()
    directions = []
    for direction in layer.directions:
        input_kernel, kernel, bias = (weight.numpy() for weight in direction)
        recurrent_bias = np.zeros(len(columns), np.float32)
        if layer.cell == "gru":
            recurrent_bias[-layer.units :] = bias[-layer.units :]
        both_biases = np.append(bias[columns], recurrent_bias)
        directions.append((input_kernel.T[columns], kernel.T[columns], both_biases))
    return [np.stack(pair) for pair in zip(*directions, strict=True)]


def _stand_in(
    cell: str, units: int, weights: list[np.ndarray], inputs: Wide, real: Tensor, **options: Any
) -> Tensor:
    inputs = tf.transpose(multiplied(inputs), (1, 0, 2))
    lengths = tf.reduce_sum(tf.cast(real, tf.int32), 1)
    [outputs] = tf.raw_ops.PyFunc(
        input=[inputs, *weights, lengths], token=f"{cell.upper()} {units}", Tout=[tf.float32]
    )
    outputs.set_shape((None, 2, None, units))  # (time, direction, batch, units)
    outputs = tf.transpose(outputs, (2, 0, 1, 3))
    return tf.reshape(outputs, (tf.shape(inputs)[1], tf.shape(inputs)[0], 2 * units))


def _to_recurrent_node(graph: Any, node: Any, name: str, arguments: Any) -> None:
    node.type, units = node.get_attr_value("token").decode().split()
    node.attr.clear()
    node.set_attr("hidden_size", int(units))
    node.set_attr("direction", "bidirectional")
    if node.type == "GRU":
        node.set_attr("linear_before_reset", 1)
