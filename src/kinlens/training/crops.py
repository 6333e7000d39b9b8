"""Zoomed, rotated and mirrored crops of the detector's training photos."""

import math
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor

from kinlens.detection.geometry import MIRRORED_ORDER
from kinlens.training.augment import (
    add_noise,
    blur_images,
    jitter_color,
    sample_mask,
    sample_uniform,
    simulate_print,
)
from kinlens.training.detector_data import Canvas
from kinlens.training.packs import CANVAS_SIDE


def compute_area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def sample_pixels(canvas: Canvas, chosen: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Sample each chosen photo bilinearly at (x, y), without copying the photos."""
    if isinstance(canvas, list):
        maps = zip(chosen.tolist(), x.numpy(), y.numpy(), strict=True)
        crops = [cv2.remap(canvas[index], u, v, cv2.INTER_LINEAR) for index, u, v in maps]
        return torch.from_numpy(np.stack(crops)).float()
    pixels = x.new_zeros(())
    for dx, dy in product((0, 1), repeat=2):
        column, row = x.floor() + dx, y.floor() + dy
        is_inside = (column >= 0) & (row >= 0) & (column < CANVAS_SIDE) & (row < CANVAS_SIDE)
        weight = (1 - (x - column).abs()) * (1 - (y - row).abs()) * is_inside
        row, column = (index.long().clamp(0, CANVAS_SIDE - 1) for index in (row, column))
        pixels = pixels + weight[..., None] * canvas[chosen.view(-1, 1, 1), row, column]
    return pixels


def degrade_crops(pixels: Tensor) -> Tensor:
    # On a CPU this costs as much as the network, so only a third of the batch gets it.
    count, print_probability = (len(pixels), 0.3) if pixels.is_cuda else (len(pixels) // 3, 0.6)
    x = blur_images(jitter_color(pixels[:count], 1.2), 2, 0.15)
    x = add_noise(simulate_print(x, print_probability), 0.25).clamp(0, 255)
    return torch.cat([x, pixels[count:]]).contiguous(memory_format=torch.channels_last)


def sample_crops(
    canvas: Canvas, chosen: Tensor, faces: Tensor, sizes: Tensor, anchor: Tensor, crop_side: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return pixels, boxes, points, and which faces have points.

    Each crop lies near its face `anchor`, zoomed to about 12..250 pixels. One crop in 25 is
    rotated by a multiple of 90 degrees, and has no positives.
    """
    count, device = len(faces), faces.device
    rows = torch.arange(count, device=device)
    size, center = faces[..., 2:4] - faces[..., :2], (faces[..., 2:4] + faces[..., :2]) / 2
    side = compute_area(size).sqrt()[rows, anchor]
    zoom = (crop_side**0.7 * 4.5 ** sample_uniform(faces) / side.clamp(min=8)).clamp(0.3, 3.5)
    zoom = torch.where(side > 0, zoom, 2 ** sample_uniform(faces))
    is_unanchored = (sample_uniform(faces, 1) > 0.7) | (side[:, None] == 0)
    focus = center[rows, anchor] + sample_uniform(faces, 2) * crop_side * 0.45 / zoom[:, None]
    focus = torch.where(is_unanchored, (sample_uniform(faces, 2) * 0.3 + 0.5) * sizes, focus)
    quarter_turns = (
        torch.randint(1, 4, (count,), device=device) * sample_mask(faces, 0.04).flatten()
    )
    angle = sample_uniform(faces) ** 5 * 0.65 + quarter_turns * math.pi / 2
    flip, cos, sin = torch.sign(sample_uniform(faces)), angle.cos(), angle.sin()
    a, b, c, d = (value.view(-1, 1, 1) for value in (cos * flip, -sin, sin * flip, cos))
    axis = (torch.arange(crop_side, device=device) + 0.5 - crop_side / 2) / zoom[:, None]
    u, v = axis[:, None, :], axis[:, :, None]
    x, y = a * u + b * v + focus[:, :1, None] - 0.5, c * u + d * v + focus[:, 1:, None] - 0.5
    pixels = degrade_crops(sample_pixels(canvas, chosen, x, y).permute(0, 3, 1, 2))

    def transform_points(points: Tensor) -> Tensor:
        p, q = ((points - focus[:, None]) * zoom[:, None, None]).unbind(-1)
        rotated = torch.stack([a[:, 0] * p + c[:, 0] * q, b[:, 0] * p + d[:, 0] * q], -1)
        return rotated + crop_side / 2

    center, half = transform_points(center), size * (zoom * (quarter_turns == 0))[:, None, None] / 2
    points = transform_points(faces[..., 4:].reshape(count, -1, 2)).view(count, -1, 5, 2)
    mirrored = torch.stack([points[:, :, index] for index in MIRRORED_ORDER], 2)
    points = torch.where(flip.view(-1, 1, 1, 1) < 0, mirrored, points)
    return pixels, torch.cat([center - half, center + half], -1), points, faces[..., 4] >= 0
