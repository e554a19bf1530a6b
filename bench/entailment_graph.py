"""Write each entailment model's ONNX graph, which holds no weights: it points into model.safetensors.

`make graph` runs it.

The graph is DeBERTa-v3 (He et al. 2021) for one unpadded sequence. It is built here rather than traced,
since a traced graph does work that a verdict never needs: it projects all 512 relative positions in every
call, and runs the last layer on every token when only the first is read.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from drb_async.judges.entailment.download import CHECKPOINTS, WEIGHTS, fetch_model
from drb_async.judges.entailment.model import header

PACKAGE = Path(__file__).parents[1] / "drb_async/judges/entailment"
LAYERS, HEADS, WIDTH, LONGEST, BUCKETS = 12, 12, 768, 512, 256


class Graph:
    """Each method adds nodes and returns the name of their output."""

    def __init__(self, weights: Path) -> None:
        self.data_start, self.header = header(weights)
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: dict[str, TensorProto] = {}

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, value: object, dtype: type = np.int64) -> str:
        name = f"c{len(self.tensors)}"
        self.tensors[name] = numpy_helper.from_array(np.array(value, dtype), name)
        return name

    def weight(self, name: str) -> str:
        start, end = self.header[name]["data_offsets"]
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT16, dims=self.header[name]["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": "model.safetensors", "offset": self.data_start + start, "length": end - start}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.tensors[name] = tensor
        return self.op("Cast", name, to=TensorProto.FLOAT)

    def linear(self, x: str, name: str) -> str:
        return self.op("Gemm", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"), transB=1)

    def norm(self, x: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=1e-7)

    def heads(self, x: str, *order: int) -> str:
        """Split rows into (row, head, feature), and put those axes in `order`."""
        split = self.op("Reshape", x, self.constant([-1, HEADS, WIDTH // HEADS]))
        return self.op("Transpose", split, perm=order)

    def first_row(self, x: str) -> str:
        return self.op("Slice", x, self.constant([0]), self.constant([1]))


def buckets(g: Graph, x: str) -> str:
    """For tokens i and j, the row of the position table that stands for the distance i - j."""
    distance = np.arange(1 - LONGEST, LONGEST)
    exact = BUCKETS // 2
    far = np.log(np.maximum(abs(distance), exact) / exact) / np.log((LONGEST - 1) / exact)
    rows = np.where(
        abs(distance) <= exact, distance, np.sign(distance) * (np.ceil(far * (exact - 1)) + exact)
    )
    places = g.op("Range", g.constant(0), g.op("Squeeze", g.op("Shape", x, end=1)), g.constant(1))
    distances = g.op("Sub", g.op("Unsqueeze", places, g.constant([1])), places)
    return g.op("Gather", g.constant(rows + BUCKETS), g.op("Add", distances, g.constant(LONGEST - 1)))


def attention(g: Graph, name: str, asking: str, x: str, positions: str, rows: str) -> str:
    """Disentangled attention: content to content, content to position and position to content."""
    low = g.op("Reshape", g.op("ReduceMin", rows), g.constant([1]))
    high = g.op("Add", g.op("Reshape", g.op("ReduceMax", rows), g.constant([1])), g.constant(1))
    rows = g.op("Sub", rows, low)

    def with_positions(content: str, projection: str, index: str) -> str:
        # This projection has no input, so the runtime folds it into a constant when it loads.
        table = g.heads(g.linear(positions, f"{name}.{projection}"), 1, 2, 0)
        scores = g.op("MatMul", content, g.op("Slice", table, low, high, g.constant([2])))
        return g.op("GatherElements", scores, g.op("Expand", index, g.constant([HEADS, 1, 1])), axis=2)

    query = g.heads(g.linear(asking, f"{name}.query_proj"), 1, 0, 2)
    key = g.heads(g.linear(x, f"{name}.key_proj"), 1, 0, 2)
    value = g.heads(g.linear(x, f"{name}.value_proj"), 1, 0, 2)
    scores = g.op(
        "Sum",
        g.op("MatMul", query, g.op("Transpose", key, perm=[0, 2, 1])),
        with_positions(query, "key_proj", rows),
        g.op("Transpose", with_positions(key, "query_proj", g.op("Transpose", rows)), perm=[0, 2, 1]),
    )
    shares = g.op("Softmax", g.op("Mul", scores, g.constant((3 * WIDTH / HEADS) ** -0.5, np.float32)))
    mixed = g.op("Transpose", g.op("MatMul", shares, value), perm=[1, 0, 2])
    return g.op("Reshape", mixed, g.constant([-1, WIDTH]))


def build(weights: Path) -> onnx.ModelProto:
    g = Graph(weights)
    x = g.norm("embeddings", "deberta.embeddings.LayerNorm")
    positions = g.norm(g.weight("deberta.encoder.rel_embeddings.weight"), "deberta.encoder.LayerNorm")
    rows = buckets(g, x)
    for number in range(LAYERS):
        layer, asking = f"deberta.encoder.layer.{number}", x
        if number == LAYERS - 1:
            asking, rows = g.first_row(x), g.first_row(rows)
        mixed = attention(g, f"{layer}.attention.self", asking, x, positions, rows)
        x = g.op("Add", g.linear(mixed, f"{layer}.attention.output.dense"), asking)
        x = g.norm(x, f"{layer}.attention.output.LayerNorm")
        inner = g.op("Gelu", g.linear(x, f"{layer}.intermediate.dense"))
        x = g.norm(g.op("Add", g.linear(inner, f"{layer}.output.dense"), x), f"{layer}.output.LayerNorm")
    logits = g.linear(g.op("Gelu", g.linear(x, "pooler.dense")), "classifier")
    graph = helper.make_graph(
        [*g.nodes, helper.make_node("Identity", [logits], ["logits"])],
        "entailment",
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["tokens", WIDTH])],
        [
            helper.make_tensor_value_info(
                "logits", TensorProto.FLOAT, [1, *g.header["classifier.bias"]["shape"]]
            )
        ],
        list(g.tensors.values()),
    )
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])


if __name__ == "__main__":
    root = fetch_model(None)
    for checkpoint in CHECKPOINTS:
        target = PACKAGE / checkpoint.graph
        target.write_bytes(build(root / checkpoint.subfolder / WEIGHTS).SerializeToString())
        print(f"{target}: {target.stat().st_size:,} bytes")
