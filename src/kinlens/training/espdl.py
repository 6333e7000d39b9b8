"""Read an ESP-DL model file (a FlatBuffers graph of int8 tensors) as a float PyTorch module."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

HEADER_SIZE = 16


class Table:
    """A FlatBuffers table; field indexes follow espdl.fbs."""

    def __init__(self, data: bytes, offset: int) -> None:
        self.data, self.offset = data, offset
        self.vtable = offset - self.read_integer("<i", offset)

    def read_integer(self, layout: str, offset: int) -> int:
        return int(struct.unpack_from(layout, self.data, offset)[0])

    def find_field(self, index: int) -> int:
        """Return the field's offset, or 0 if the field is absent."""
        if (entry := 4 + 2 * index) >= self.read_integer("<H", self.vtable):
            return 0
        delta = self.read_integer("<H", self.vtable + entry)
        return self.offset + delta if delta else 0

    def dereference(self, offset: int) -> int:
        return offset + self.read_integer("<I", offset)

    def get_scalar(self, index: int, layout: str) -> int:
        return self.read_integer(layout, offset) if (offset := self.find_field(index)) else 0

    def read_vector(self, start: int, dtype: str, item_length: int = 1) -> NDArray[Any]:
        count = self.read_integer("<I", start) * item_length
        return np.frombuffer(self.data, dtype, count, start + 4)

    def get_array(self, index: int, dtype: str, item_length: int = 1) -> NDArray[Any]:
        if not (offset := self.find_field(index)):
            return np.zeros(0, dtype)
        return self.read_vector(self.dereference(offset), dtype, item_length)

    def get_string(self, index: int) -> str:
        return self.get_array(index, "u1").tobytes().decode()

    def get_offsets(self, index: int) -> list[int]:
        count = len(self.get_array(index, "<u4"))
        start = self.dereference(self.find_field(index)) + 4 if count else 0
        return [self.dereference(start + 4 * item) for item in range(count)]

    def get_tables(self, index: int) -> list[Table]:
        return [Table(self.data, offset) for offset in self.get_offsets(index)]

    def get_strings(self, index: int) -> list[str]:
        return [self.read_vector(at, "u1").tobytes().decode() for at in self.get_offsets(index)]


def read_tensor(table: Table) -> Tensor:
    shape, dtype = (
        table.get_array(0, "<i8").tolist(),
        {3: "i1", 6: "<i4"}[table.get_scalar(1, "<i")],
    )
    values = table.get_array(8, "u1", 16).view(dtype)[: np.prod(shape)]
    return torch.tensor(values * 2.0 ** table.get_array(13, "<i8")[0]).float().view(shape)


def make_layer(node: Table, weights: list[Tensor]) -> nn.Module:
    layer: nn.Module
    if (operator := node.get_string(3)) == "PRelu":
        layer = nn.PReLU(len(weights[0]))
        layer.load_state_dict({"weight": weights[0].flatten()})
        return layer
    if operator not in ("Conv", "Gemm"):
        return nn.Flatten() if operator == "Flatten" else nn.Identity()
    attributes: dict[str, Any] = {
        item.get_string(0): item.get_array(11, "<i8").tolist() or item.get_scalar(5, "<q")
        for item in node.get_tables(5)
    }
    height, width, in_channels, out_channels = weights[0].shape
    if (groups := attributes.get("group", 1)) > 1:
        in_channels, out_channels = 1, in_channels
    # Stored as (out_channels / 16, height, width, in_channels, 16).
    kernel = weights[0].view(-1, height, width, in_channels, 16)
    kernel = kernel.permute(0, 4, 3, 1, 2).flatten(0, 1)
    if operator == "Conv":
        stride, padding = attributes["strides"], attributes["pads"][:2]
        layer = nn.Conv2d(in_channels * groups, out_channels, height, stride, padding, 1, groups)
    else:
        layer, kernel = nn.Linear(in_channels, out_channels), kernel.flatten(1)
    layer.load_state_dict({"weight": kernel, "bias": weights[1]})
    return layer


class EspdlNetwork(nn.Module):
    """Espressif's MobileFaceNet, the identity teacher. Its input is RGB pixels in 0..255."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        data = path.read_bytes()[HEADER_SIZE:]
        model = Table(data, struct.unpack_from("<I", data)[0])
        graph = Table(data, model.dereference(model.find_field(7)))
        tensors = {table.get_string(6): read_tensor(table) for table in graph.get_tables(2)}
        self.layers = nn.ModuleList()
        self.edges: list[tuple[list[str], str]] = []
        for node in graph.get_tables(0):
            inputs, (output,) = node.get_strings(0), node.get_strings(1)
            weights = [tensors[name] for name in inputs if name in tensors]
            self.layers.append(make_layer(node, weights))
            self.edges.append(([name for name in inputs if name not in tensors], output))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.forward_maps(pixels)[0]

    def forward_maps(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the embedding, and the last residual outputs at 14x14 and 7x7, channels last."""
        x = (pixels / 127.5 - 1).to(next(self.parameters()).dtype)
        values, maps = {self.edges[0][0][0]: x}, {}
        for layer, (inputs, output) in zip(self.layers, self.edges, strict=True):
            if len(inputs) == 2:
                x = values[inputs[0]] + values[inputs[1]]
                maps[x.shape[-1]] = x.permute(0, 2, 3, 1)
            else:
                x = layer(values[inputs[0]])
            values[output] = x
        return x, maps[14], maps[7]
