"""Losses of the embedders and their teachers."""

import torch
import torch.nn.functional as F
from torch import Tensor

from kinlens.training.networks import ATTRIBUTE_DIM

ATTRIBUTE_WEIGHT = 0.01


def compute_attribute_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """Sum the age's logistic interval loss and the sex's cross-entropy, over the labelled rows."""
    location, log_scale, male_logit = outputs[:, -ATTRIBUTE_DIM:].unbind(1)
    scale, is_labelled = log_scale.clamp(-3, 1).exp() * 0.55, labels[:, 0] >= 0
    low, high = (((labels[:, :2].T.clamp(min=0) + 3) / 25).log() - location) / scale
    width = (-torch.expm1((low - high).clamp(max=-1e-3))).log()
    age = -(F.logsigmoid(high) + F.logsigmoid(-low) + width)
    sex = F.binary_cross_entropy_with_logits(
        male_logit, labels[:, 2].clamp(min=0), reduction="none"
    )
    return ((age + sex) * is_labelled).sum() / (is_labelled.sum() + 1)


def compute_pair_loss(logits: Tensor) -> Tensor:
    """Each row of the first half must retrieve its partner in the second half, and the reverse."""
    partners = torch.arange(len(logits), device=logits.device).roll(len(logits) // 2)
    return F.cross_entropy(logits - 1e4 * torch.eye(len(logits), device=logits.device), partners)
