"""Write the ONNX graph of RoBERTa's lower layers, without weights. Needs `onnx`, which the product does not:

    python benchmarks/coreference_export_encoder.py server/brat_assist/nlp/pretrained/encoder.onnx

The graph takes the summed embeddings of one window. It gives every layer's states and attention.
Its weights are named as in the hub's safetensors file, and `nlp/encoder.py` supplies them.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LAYER_COUNT = 8
WIDTH, HEAD_COUNT, INNER_WIDTH = 768, 12, 3072


class Graph:
    def __init__(self):
        self.nodes, self.initializers = [], []

    def add(self, operator, *inputs, output=None, **attributes):
        output = output or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def add_constant(self, value):
        self.initializers.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def add_weight(self, name, *shape, type=TensorProto.FLOAT):
        tensor = TensorProto(name=name, dims=shape, data_type=type, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="supplied-at-load")
        self.initializers.append(tensor)
        return name

    def add_layer_norm(self, states, name, output=None):
        gain, shift = self.add_weight(f"{name}.weight", WIDTH), self.add_weight(f"{name}.bias", WIDTH)
        return self.add("LayerNormalization", states, gain, shift, epsilon=1e-5, output=output)

    def add_linear(self, states, name, inputs=WIDTH, outputs=WIDTH):
        """Add an 8-bit linear layer. Each token has its own scale, so that outliers do not reduce the precision."""
        size = self.add("ReduceMax", self.add("Abs", states), axes=[1])
        size = self.add("Max", size, self.add_constant(np.float32(1e-6)))
        product = self.add(
            "DynamicQuantizeMatMul",
            self.add("Div", states, size),
            self.add_weight(f"{name}.weight", inputs, outputs, type=TensorProto.INT8),
            self.add_weight(f"{name}.scale", outputs),
            domain="com.microsoft",
        )
        return self.add("Add", self.add("Mul", product, size), self.add_weight(f"{name}.bias", outputs))

    def add_head_projection(self, states, name, order):
        split = self.add(
            "Reshape", self.add_linear(states, name), self.add_constant([-1, HEAD_COUNT, WIDTH // HEAD_COUNT])
        )
        return self.add("Transpose", split, perm=order)

    def add_layer(self, states, index):
        name = f"encoder.layer.{index}"
        queries = self.add_head_projection(states, f"{name}.attention.self.query", [1, 0, 2])
        keys = self.add_head_projection(states, f"{name}.attention.self.key", [1, 2, 0])
        values = self.add_head_projection(states, f"{name}.attention.self.value", [1, 0, 2])
        scaled = self.add("Mul", queries, self.add_constant(np.float32((WIDTH // HEAD_COUNT) ** -0.5)))
        attention = self.add("Softmax", self.add("MatMul", scaled, keys), output=f"attention{index}")
        mixed = self.add("Transpose", self.add("MatMul", attention, values), perm=[1, 0, 2])
        mixed = self.add("Reshape", mixed, self.add_constant([-1, WIDTH]))
        states = self.add("Add", states, self.add_linear(mixed, f"{name}.attention.output.dense"))
        states = self.add_layer_norm(states, f"{name}.attention.output.LayerNorm")

        inner = self.add_linear(states, f"{name}.intermediate.dense", outputs=INNER_WIDTH)
        inner = self.add("Gelu", inner, domain="com.microsoft")
        states = self.add("Add", states, self.add_linear(inner, f"{name}.output.dense", inputs=INNER_WIDTH))
        return self.add_layer_norm(states, f"{name}.output.LayerNorm", output=f"states{index}")


def export_graph(path: Path) -> None:
    graph = Graph()
    states = graph.add_layer_norm("embeddings", "embeddings.LayerNorm")
    for index in range(LAYER_COUNT):
        states = graph.add_layer(states, index)
    inputs = [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["pieces", WIDTH])]
    outputs = [
        helper.make_tensor_value_info(f"{kind}{index}", TensorProto.FLOAT, None)
        for kind in ("states", "attention")
        for index in range(LAYER_COUNT)
    ]
    body = helper.make_graph(graph.nodes, "roberta", inputs, outputs, graph.initializers)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(body, opset_imports=versions, ir_version=8), path)


if __name__ == "__main__":
    export_graph(Path(sys.argv[1]))
