"""Export a trained network as 8-bit ONNX whose input is the uint8 pixels of a photo."""

from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization

from kinlens.inference.session import add_fourth_channel
from kinlens.io.files import atomic_write
from kinlens.training.networks import PIXEL_MEAN, PIXEL_STD, Detector


class CalibrationReader:
    """The inputs from which the quantizer estimates each activation's range."""

    def __init__(self, batches: Iterable[NDArray[np.uint8]]) -> None:
        self.batches = iter(batches)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        if (batch := next(self.batches, None)) is None:
            return None
        channels_first = add_fourth_channel(batch).transpose(0, 3, 1, 2).astype(np.float32)
        return {"normalized": (channels_first - PIXEL_MEAN) / PIXEL_STD}


class NormalizedInput(torch.nn.Module):
    """The network after its pixel normalization, with a fourth input channel that it ignores."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network: Any = deepcopy(network)
        first = next(m for m in self.network.modules() if isinstance(m, torch.nn.Conv2d))
        first.weight.data = torch.nn.functional.pad(first.weight.data, (0, 0, 0, 0, 0, 1))

    def forward(self, normalized: torch.Tensor) -> Any:
        return self.network.forward_normalized(normalized)


def export_network(
    network: torch.nn.Module, batches: Iterable[NDArray[np.uint8]], path: Path
) -> None:
    """Quantize `network` on `batches`, which share one shape (n, height, width, 3)."""
    dynamic = torch.export.Dim.DYNAMIC
    is_detector = isinstance(network, Detector)
    program = torch.onnx.export(
        NormalizedInput(network).cpu().eval(),
        (torch.zeros((2, 4, 128, 160) if is_detector else (2, 4, 112, 112)),),
        dynamic_shapes=[dict.fromkeys((0, 2, 3) if is_detector else (0,), dynamic)],
        verbose=False,
    )
    assert program is not None
    with TemporaryDirectory() as directory:
        float_path, quantized_path = Path(directory, "float.onnx"), Path(directory, "8bit.onnx")
        program.save(float_path)
        _quantize_model(float_path, quantized_path, CalibrationReader(batches), is_detector)
        model = onnx.load(quantized_path)
    _set_uint8_input(graph := model.graph)
    items: list[Any] = [model, graph, *graph.node, *graph.value_info, *graph.initializer]
    for item in (*items, *graph.output):
        del item.metadata_props[:]  # stack traces, with this machine's paths
    with atomic_write(path) as file:
        file.write(model.SerializeToString())


def _quantize_model(
    source: Path, target: Path, reader: CalibrationReader, is_detector: bool
) -> None:
    convolutions = [node.name for node in onnx.load(source).graph.node if node.op_type == "Conv"]
    as_uint8 = {"scale": np.array(1 / PIXEL_STD, "f"), "zero_point": np.array(PIXEL_MEAN, "B")}
    quantization.quantize_static(
        source,
        target,
        reader,
        op_types_to_quantize=["Conv", "Add", "Relu", "Resize", "Gemm"],
        nodes_to_exclude=convolutions[-3:] if is_detector else [],  # the regression heads
        per_channel=True,
        # 7-bit weights: with 8, sums overflow on x86 processors that lack VNNI.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.MinMax,
        extra_options={
            "TensorQuantOverrides": {"normalized": [as_uint8]},
            "CalibMovingAverage": True,
            "OpTypesToExcludeOutputQuantization": ["Gemm"],
        },
    )


def _set_uint8_input(graph: onnx.GraphProto) -> None:
    """The quantized input equals the photo's own bytes, so drop the round trip through floats."""
    first = next(node for node in graph.node if "normalized" in node.input)
    first.CopyFrom(onnx.helper.make_node("Transpose", ["pixels"], first.output, perm=[0, 3, 1, 2]))
    sides = graph.input[0].type.tensor_type.shape.dim
    shape = [sides[axis].dim_param or sides[axis].dim_value for axis in (0, 2, 3, 1)]
    graph.input[0].CopyFrom(
        onnx.helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, shape)
    )
