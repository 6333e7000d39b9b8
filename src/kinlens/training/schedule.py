"""The optimizers, and a learning rate schedule that follows wall time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from time import monotonic

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from kinlens.training.devices import get_fast_dtype

UNTIMED_STEP_COUNT = 3  # the first steps compile kernels


class Muon(Optimizer):
    """Muon, with the Newton-Schulz iteration batched over parameters of one shape."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for parameter in parameters:
            by_shape[parameter.shape].append(parameter)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            parameters = group["params"]
            gradient = torch.stack([parameter.grad for parameter in parameters]).flatten(2)
            if "momentum" not in group:
                group["momentum"] = torch.zeros_like(gradient)
            update = _orthogonalize(gradient.lerp(group["momentum"].lerp_(gradient, 0.05), 0.95))
            step_size = group["lr"] * 0.2 * math.sqrt(max(update.shape[1:]))
            updates = list(update.reshape(len(parameters), *parameters[0].shape))
            torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(parameters, updates, alpha=-step_size)


def _orthogonalize(matrices: Tensor) -> Tensor:
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if is_tall else matrices
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(get_fast_dtype(x.device))
    for _ in range(5):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return (x.mT if is_tall else x).float()


def make_optimizers(
    network: nn.Module, learning_rate: float, weight_decay: float
) -> list[Optimizer]:
    """Return Muon for the dense weight matrices, and AdamW for the other parameters."""

    def is_dense(parameter: Tensor) -> bool:
        return parameter.ndim > 1 and min(parameter.shape[:2]) >= 16

    others = [parameter for parameter in network.parameters() if not is_dense(parameter)]
    groups = [
        {"params": [p for p in others if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in others if p.ndim <= 1], "weight_decay": 0},
    ]
    adam = torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.98))
    return [adam, Muon(filter(is_dense, network.parameters()), learning_rate, weight_decay)]


def run_schedule(
    optimizers: Sequence[Optimizer],
    seconds: float = math.inf,
    *,
    deadline: float = math.inf,
    warmup: float = 0.02,
) -> Iterator[tuple[int, float]]:
    """Yield (step, progress) and step the optimizers, with a linear warm-up and decay.

    The run lasts `seconds`, or until `time.monotonic()` reaches `deadline` if that is sooner.
    """
    peaks = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
    step, progress, start = 0, 0.0, 0.0
    while progress < 1:
        for group, peak in peaks:
            group["lr"] = peak * min(progress / warmup + 0.01, 1 - progress)
        yield step, progress
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        step += 1
        if step == UNTIMED_STEP_COUNT:
            start = monotonic()
        elif step > UNTIMED_STEP_COUNT:
            progress = (monotonic() - start) / max(min(seconds, deadline - start), 1e-3)


def backpropagate_loss(loss: Tensor, network: nn.Module, max_norm: float) -> None:
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), max_norm)
