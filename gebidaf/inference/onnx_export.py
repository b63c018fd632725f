"""The network as ONNX, by way of tf2onnx. The graph holds each weight as it is saved, by name.

A layer that ONNX has an operator for is traced as a stand-in, which then becomes that operator.
tf2onnx would make a slow Loop of each scan, and a dozen nodes of each layer norm.
"""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import onnx
from tf2onnx.tfonnx import process_tf_graph

from gebidaf.backend import Tensor, batch_signature, keras, tf
from gebidaf.data.batchers import blank_batch
from gebidaf.errors import InputError
from gebidaf.inference.saved import TrainedModel
from gebidaf.layers.base import Dense, LayerNorm
from gebidaf.layers.mixtures import Wide, multiplied
from gebidaf.layers.recurrent import BiRNN
from gebidaf.models.network import Network, build_network
from gebidaf.quantisation import SCALE

_OPSET = 18
_RUNTIME_DOMAIN = "com.microsoft"


def to_onnx(trained: TrainedModel) -> onnx.ModelProto:
    network, weights = build_network(trained.architecture), trained.weights
    signature = batch_signature(blank_batch(trained.architecture))
    saved = {name: tf.TensorSpec(array.shape, array.dtype) for name, array in weights.items()}
    specs = signature | saved

    def forward(*tensors: Tensor) -> dict[str, Tensor]:
        inputs = dict(zip(specs, tensors, strict=True))
        values = {name: _in_float32(name, inputs) for name in network.named_variables()}
        _put_stand_ins(network, inputs)
        batch = {name: inputs[name] for name in signature}
        return network.apply(list(values.values()), batch)[0]

    graph = tf.function(forward, autograph=False).get_concrete_function(*specs.values()).graph
    # Keras's own random layers add their seeds to the inputs.
    inputs, outputs = dict(zip(specs, graph.inputs, strict=False)), graph.structured_outputs
    # tf2onnx's optimizers are left out: one of them miscompiles a transpose, and ONNX Runtime
    # has its own.
    model = process_tf_graph(
        graph,
        opset=_OPSET,
        extra_opset=[onnx.helper.make_opsetid(_RUNTIME_DOMAIN, 1)],
        input_names=[tensor.name for tensor in inputs.values()],
        output_names=[tensor.name for tensor in outputs.values()],
        tensors_to_rename={tensor.name: name for name, tensor in (inputs | outputs).items()},
        custom_op_handlers={"PyFunc": (_to_operator, [])},
    ).make_model(network.name)
    if unknown := {
        n.op_type for n in model.graph.node if not (n.domain or onnx.defs.has(n.op_type))
    }:
        raise InputError(f"ONNX has no operator for this model's {', '.join(sorted(unknown))}")
    for value in [value for value in model.graph.input if value.name in weights]:
        model.graph.input.remove(value)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in weights.items()
    )
    return model


def without_weights(model: onnx.ModelProto, weights: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    """A graph that is handed its weights when it is loaded, so that they are stored only once."""
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    return model


def _in_float32(name: str, inputs: Mapping[str, Tensor]) -> Tensor:
    weight = tf.cast(inputs[name], tf.float32)
    return weight * inputs[name + SCALE] if inputs[name].dtype == tf.int8 else weight


def _put_stand_ins(network: Network, inputs: Mapping[str, Tensor]) -> None:
    names = {id(variable): name for name, variable in network.named_variables().items()}
    for layer in network._flatten_layers():
        if isinstance(layer, BiRNN):
            stand_in = partial(_recurrence, layer)
        elif isinstance(layer, LayerNorm):
            stand_in = partial(_layer_norm, layer)
        elif isinstance(layer, Dense) and layer.built:
            name = names[id(layer.kernel)]
            int8 = [inputs[name], inputs[name + SCALE]] if name + SCALE in inputs else None
            stand_in = partial(_dense, layer, int8)
        else:
            continue
        layer.call = stand_in  # type: ignore[method-assign]


def _operator(kind: str, inputs: list[Any], shape: Any, **attributes: Any) -> Tensor:
    tensors = [tf.convert_to_tensor(one) for one in inputs]
    [output] = tf.raw_ops.PyFunc(
        input=tensors, token=json.dumps([kind, attributes]), Tout=[tf.float32]
    )
    output.set_shape(shape)
    return output


def _to_operator(graph: Any, node: Any, name: str, arguments: Any) -> None:
    kind, attributes = json.loads(node.get_attr_value("token"))
    node.domain, _, node.type = kind.rpartition(":")
    node.attr.clear()
    for key, value in attributes.items():
        node.set_attr(key, value)


def _layer_norm(layer: LayerNorm, inputs: Tensor) -> Tensor:
    operands = [inputs, layer.gamma.value, layer.beta.value]
    return _operator("LayerNormalization", operands, inputs.shape, epsilon=layer.epsilon)


def _dense(layer: Dense, int8: list[Tensor] | None, inputs: Wide) -> Tensor:
    if not tf.is_tensor(inputs):
        return Dense.call(layer, inputs)
    shape = (*inputs.shape[:-1], layer.units)
    bias = layer.bias.value if layer.use_bias else tf.zeros(layer.units)
    if int8:
        zero_point = tf.zeros(layer.units, tf.int8)
        kind = f"{_RUNTIME_DOMAIN}:DynamicQuantizeMatMul"
        outputs = _operator(kind, [inputs, *int8, zero_point, bias], shape)
    else:
        outputs = _operator("MatMul", [inputs, layer.kernel.value], shape)
        outputs = outputs + bias if layer.use_bias else outputs
    if layer.activation is keras.activations.gelu:  # in the form that ONNX Runtime fuses
        return outputs * (tf.math.erf(outputs / 2**0.5) + 1) * 0.5
    return layer.activation(outputs)


def _recurrence(layer: BiRNN, inputs: Wide, mask: Tensor, **options: Any) -> Tensor:
    units = layer.units
    inputs = tf.transpose(multiplied(inputs), (1, 0, 2))
    lengths = tf.reduce_sum(tf.cast(mask, tf.int32), 1)
    outputs = _operator(
        layer.cell.upper(),
        [inputs, *_recurrent_weights(layer), lengths],
        (None, 2, None, units),  # time, direction, batch, units
        hidden_size=units,
        direction="bidirectional",
        **({"linear_before_reset": 1} if layer.cell == "gru" else {}),
    )
    return _operator(
        "Reshape",
        [tf.transpose(outputs, (2, 0, 1, 3)), np.array([0, 0, 2 * units])],  # 0 keeps a size
        (None, None, 2 * units),
    )


def _recurrent_weights(layer: BiRNN) -> list[Tensor]:
    """ONNX's W, R and B, each with both directions, and its gates in its own order."""
    order = [0, 1, 2] if layer.cell == "gru" else [0, 3, 1, 2]
    columns = np.arange(len(order) * layer.units).reshape(-1, layer.units)[order].ravel()
    directions = []
    for input_kernel, state_kernel, bias in layer.directions:
        recurrent_bias = tf.zeros(len(columns))
        if layer.cell == "gru":
            recurrent_bias = tf.concat([tf.zeros(2 * layer.units), bias[-layer.units :]], 0)
        kernels = [tf.gather(tf.transpose(k.value), columns) for k in (input_kernel, state_kernel)]
        directions.append(
            (*kernels, tf.concat([tf.gather(bias.value, columns), recurrent_bias], 0))
        )
    return [tf.stack(pair) for pair in zip(*directions, strict=True)]
