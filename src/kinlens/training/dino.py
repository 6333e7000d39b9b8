"""DINOv2-base (Oquab et al. 2023) as a trait teacher: its pack, its layers and its optimizer."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from kinlens.io.files import atomic_write

WIDTH, DEPTH, HEAD_COUNT, PATCH_SIDE, INPUT_SIDE = 768, 12, 12, 14, 140
IDENTITY_HEAD, DISTILLATION_HEAD, KINSHIP_HEAD = slice(0, 256), slice(256, 640), slice(640, 768)
POSITIONS_KEY = "embeddings.position_embeddings"


def pack_dino_weights(path: Path) -> None:
    """Store int8 matrices, with scales under KEY@, and position embeddings for `INPUT_SIDE`."""
    from huggingface_hub import hf_hub_download

    weights = load_file(hf_hub_download("facebook/dinov2-base", "model.safetensors"))
    positions = weights[POSITIONS_KEY]
    grid = positions[:, 1:].reshape(1, 37, 37, WIDTH).permute(0, 3, 1, 2)
    grid = F.interpolate(grid, size=INPUT_SIDE // PATCH_SIDE, mode="bicubic")
    weights[POSITIONS_KEY] = torch.cat([positions[:, :1], grid.flatten(2).mT], 1)
    arrays: dict[str, Any] = {}
    for key, value in weights.items():
        if value.ndim == 2 and len(value) > 1:
            scale = value.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            arrays[f"{key}@"], value = scale.numpy(), (value / scale).round().to(torch.int8)
        arrays[key] = value.contiguous().numpy()
    with atomic_write(path) as file:
        np.savez_compressed(file, **arrays)


def load_dino_weights(path: Path) -> dict[str, Tensor]:
    with np.load(path) as arrays:
        keys = [key for key in arrays if not key.endswith("@")]
        return {key: torch.tensor(arrays[key] * arrays.get(f"{key}@", 1)).float() for key in keys}


def _load_layer(layer: nn.Module, weights: dict[str, Tensor], *prefixes: str) -> nn.Module:
    """Load `layer` from the layers at `prefixes`, concatenated along their outputs."""
    layer.load_state_dict(
        {kind: torch.cat([weights[f"{p}.{kind}"] for p in prefixes]) for kind in ("weight", "bias")}
    )
    return layer


class TransformerBlock(nn.Module):
    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def load_layer(layer: nn.Module, *names: str) -> nn.Module:
            return _load_layer(layer, weights, *(f"{prefix}.{name}" for name in names))

        qkv_names = (f"attention.attention.{name}" for name in ("query", "key", "value"))
        self.norm1 = load_layer(nn.LayerNorm(WIDTH, 1e-6), "norm1")
        self.norm2 = load_layer(nn.LayerNorm(WIDTH, 1e-6), "norm2")
        self.qkv = load_layer(nn.Linear(WIDTH, 3 * WIDTH), *qkv_names)
        self.output = load_layer(nn.Linear(WIDTH, WIDTH), "attention.output.dense")
        self.fc1 = load_layer(nn.Linear(WIDTH, 4 * WIDTH), "mlp.fc1")
        self.fc2 = load_layer(nn.Linear(4 * WIDTH, WIDTH), "mlp.fc2")
        self.scale1 = nn.Parameter(weights[f"{prefix}.layer_scale1.lambda1"])
        self.scale2 = nn.Parameter(weights[f"{prefix}.layer_scale2.lambda1"])

    def forward(self, x: Tensor, keep_mask: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, HEAD_COUNT, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = x + keep_mask * self.scale1 * self.output(attended)
        return torch.add(x, keep_mask * self.scale2 * self.fc2(F.gelu(self.fc1(self.norm2(x)))))


class DinoTeacher(nn.Module):
    """Maps RGB pixels in 0..255 to the three concatenated heads."""

    def __init__(self, weights: dict[str, Tensor], depth: int = DEPTH) -> None:
        super().__init__()
        patches = nn.Conv2d(3, WIDTH, PATCH_SIDE, PATCH_SIDE)
        self.patches = _load_layer(patches, weights, "embeddings.patch_embeddings.projection")
        self.class_token = nn.Parameter(weights["embeddings.cls_token"])
        self.positions = nn.Parameter(weights[POSITIONS_KEY])
        self.blocks = nn.ModuleList(
            TransformerBlock(weights, f"encoder.layer.{index}") for index in range(depth)
        )
        self.norm = _load_layer(nn.LayerNorm(WIDTH, 1e-6), weights, "layernorm")
        self.head = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH, bias=False), nn.BatchNorm1d(WIDTH))

    def forward(self, pixels: Tensor) -> Tensor:
        x = F.interpolate((pixels - 114) / 58, INPUT_SIDE, mode="bilinear")
        x = self.patches(x).flatten(2).mT
        x = torch.cat([self.class_token.expand(len(x), -1, -1), x.float()], 1) + self.positions
        for index, block in enumerate(self.blocks):
            drop_rate = 0.1 * index / (DEPTH - 1) * self.training
            x = block(x, (torch.rand(len(x), 1, 1, device=x.device) >= drop_rate) / (1 - drop_rate))
        x = self.norm(x)
        output: Tensor = self.head(torch.cat([x[:, 0], x[:, 1:].mean(1)], 1))
        return output

    def make_optimizer(self, backbone_rate: float, head_rate: float) -> torch.optim.Optimizer:
        """Return AdamW with a learning rate that decays toward the input, block by block."""
        groups, last = defaultdict(list), DEPTH - 1
        for name, parameter in self.named_parameters():
            module, *path = name.split(".")
            depth = int(path[0]) if module == "blocks" else last if module == "norm" else 0
            rate = head_rate if module == "head" else backbone_rate * 0.9 ** (last - depth)
            groups[rate, 0.05 * (parameter.ndim == 2)].append(parameter)
        settings = [{"params": p, "lr": lr, "weight_decay": wd} for (lr, wd), p in groups.items()]
        return torch.optim.AdamW(settings, betas=(0.9, 0.98), fused=True)
