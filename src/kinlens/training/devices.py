"""Precision, memory layout, compilation and batched inference on a CPU or a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

type Forward = Callable[[Tensor], Tensor]


def select_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def get_fast_dtype(device: torch.device) -> torch.dtype:
    has_bfloat16 = device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if has_bfloat16 else torch.float32


def get_batch_size(device: torch.device) -> int:
    """Return the batch size of inference, and of training a teacher."""
    return 512 if device.type == "cuda" else 16


def autocast(device: torch.device, dtype: torch.dtype = torch.bfloat16) -> torch.autocast:
    """Use `dtype` on a GPU, and bfloat16 on a CPU that has it. float32 disables both."""
    enabled = torch.float32 not in (dtype, get_fast_dtype(device))
    return torch.autocast(device.type, dtype if device.type == "cuda" else None, enabled)


def compile_on_gpu[**P, R](function: Callable[P, R], device: torch.device) -> Callable[P, R]:
    """Compile for static shapes. On a CPU the compiled code is slower."""
    return torch.compile(function, dynamic=False) if device.type == "cuda" else function


def to_device[Network: nn.Module](network: Network, device: torch.device) -> Network:
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def to_pixels(images: Tensor) -> Tensor:
    """Convert (n, height, width, channels) integers to (n, channels, height, width) floats."""
    return images.permute(0, 3, 1, 2).float()


@torch.no_grad()
def embed_faces(
    network: Forward, faces: Tensor, *, mirror: bool = False, dtype: torch.dtype = torch.bfloat16
) -> Tensor:
    """Run `network` on uint8 faces. `mirror` averages each output with its mirror image's."""
    outputs, batch_size = [], get_batch_size(faces.device)
    for batch in faces.split(batch_size):
        # Padding keeps the shape that a compiled network expects.
        padding = batch.new_zeros(batch_size - len(batch), *batch.shape[1:])
        x = to_pixels(torch.cat([batch, padding]))
        with autocast(faces.device, dtype):
            output = network(x).float()
            if mirror:
                mirrored = x.flip(3).contiguous(memory_format=torch.channels_last)
                output = (output + network(mirrored).float()) / 2
        outputs.append(output[: len(batch)])
    return torch.cat(outputs)
