"""The paths and the device of a training run."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import nn

from kinlens.errors import DataError
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.io.files import atomic_write
from kinlens.training.devices import select_device, to_device


def log_message(*values: object) -> None:
    print(time.strftime("[%H:%M:%S]"), *values, flush=True)


def require_file(path: Path, stage: str) -> Path:
    if not path.exists():
        raise DataError(f"{path} does not exist. Run the `{stage}` stage first.")
    return path


@dataclass(frozen=True, slots=True)
class Workspace:
    data_directory: Path
    work_directory: Path
    is_rehearsal: bool = False  # use a few images of each pack
    device: torch.device = field(default_factory=select_device)
    checkpoint_directory: Path = Path(__file__).parents[3] / "checkpoints"  # only read

    @property
    def pack_directory(self) -> Path:
        return self.work_directory / "packs"

    @property
    def output_directory(self) -> Path:
        """The directory for finished weights. A rehearsal must not replace the shipped ones."""
        return self.work_directory if self.is_rehearsal else WEIGHTS_DIRECTORY

    def find_pack(self, file_name: str) -> Path:
        return require_file(self.pack_directory / file_name, "packs")

    def find_checkpoint(self, file_name: str) -> Path:
        """Return the work directory's file if it exists, else the committed one."""
        for directory in (self.work_directory, self.checkpoint_directory):
            if (path := directory / file_name).exists():
                return path
        raise DataError(
            f"{file_name} is in neither {self.work_directory} nor {self.checkpoint_directory}."
        )

    def load_checkpoint[Network: nn.Module](self, network: Network, name: str) -> Network:
        network.load_state_dict(load_file(self.find_checkpoint(f"{name}.safetensors")))
        return to_device(network, self.device).eval()

    def save_checkpoint(self, network: nn.Module, name: str) -> None:
        state = {
            key: (value.half() if value.ndim > 1 else value).contiguous().cpu()
            for key, value in network.state_dict().items()
        }
        with atomic_write(self.work_directory / f"{name}.safetensors") as file:
            file.write(save(state))
