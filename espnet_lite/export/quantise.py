"""Dynamic quantisation: chosen products of an ONNX graph are done in 8 bits, which is about three times as quick."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array
from torch import nn

from espnet_lite.kernels import Packable, as_matrix

LEVELS = 63  # of a weight, each way. With more, a CPU without VNNI overflows its sums of two products


def quantised(content: bytes, parts: Iterable[nn.Module]) -> bytes:
    """The products by the layers of `parts` are known by their weights, since each exporter has its own names."""
    layers = (layer for part in parts for layer in part.modules() if isinstance(layer, Packable))
    wanted = {as_matrix(layer.weight).T.numpy(force=True).tobytes() for layer in layers}
    graph = (model := onnx.load_from_string(content)).graph
    chosen = {tensor.name: matrix for tensor in graph.initializer if (matrix := to_array(tensor)).tobytes() in wanted}
    nodes, tensors, done = [], list(graph.initializer), set[str]()
    for name, matrix in chosen.items():
        scales = np.maximum(np.abs(matrix).max(0), 1e-12) / LEVELS
        tensors += [from_array(np.rint(matrix / scales).astype(np.int8), f"{name}/8"), from_array(scales, f"{name}/by")]
    moves = {node.output[0]: node for node in graph.node if node.op_type in ("Gather", "Reshape")}

    def round_off(x: str) -> str:
        """Adds `x` in 8 bits, and names the tensor whose scale it has. A convolution's windows are made of bytes."""
        source = round_off(moves[x].input[0]) if x in moves else x
        if x not in done:
            done.add(x)
            if x in moves:
                nodes.append(make_node(moves[x].op_type, [f"{moves[x].input[0]}/8", moves[x].input[1]], [f"{x}/8"]))
                nodes[-1].attribute.extend(moves[x].attribute)
            else:
                nodes.append(make_node("DynamicQuantizeLinear", [x], [f"{x}/8", f"{x}/by", f"{x}/zero"]))
        return source

    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in chosen:
            nodes.append(node)
            continue
        (x, weight), (y,) = node.input, node.output
        source = round_off(x)
        nodes += [
            make_node("MatMulInteger", [f"{x}/8", f"{weight}/8", f"{source}/zero"], [f"{y}/sums"], node.name),
            make_node("Cast", [f"{y}/sums"], [f"{y}/floats"], to=onnx.TensorProto.FLOAT),
            make_node("Mul", [f"{source}/by", f"{weight}/by"], [f"{y}/scales"]),
            make_node("Mul", [f"{y}/floats", f"{y}/scales"], [y]),
        ]
    used, needed = {value.name for value in graph.output}, list[onnx.NodeProto]()
    for node in reversed(nodes):
        if used.intersection(node.output):
            used.update(node.input)
            needed.append(node)
    kept = [tensor for tensor in tensors if tensor.name in used]
    graph.CopyFrom(onnx.helper.make_graph(needed[::-1], graph.name, graph.input, graph.output, kept))
    return model.SerializeToString()
