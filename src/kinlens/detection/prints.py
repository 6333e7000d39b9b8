"""Splitting a flatbed scan or an album page into its prints.

The page's ground is modelled as a smooth colour surface. What differs from it is outlined at
several thresholds, and each outline is scored by how much of its bounding rectangle it follows.
"""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from kinlens.core.arrays import Booleans, Floats, Photo, Points
from kinlens.detection.geometry import resize_long_side, transform_points
from kinlens.errors import SettingError

WORKING_SIDE = 640  # of the reduced copy, in whose pixels all lengths below are given
MIN_PAGE_SIDE = 100
MARGIN_WIDTH = 24  # of the band along the page's edges, whose commonest colour is the ground
MAX_GROUND_NOISE = 4.0  # in 8-bit levels
THRESHOLD_FACTORS = (1, 2, 4, 8)
EDGE_TOLERANCE = 2.5
MAX_DUST_SIDE, MAX_CAPTION_HEIGHT = 2, 12
MIN_PRINT_AREA, MIN_PRINT_SIDE, MAX_ASPECT = 0.008, 24, 4.0  # the area is a fraction of the page
MIN_PRINT_CONTRAST = 3.0  # standard deviation of its levels: a blank label is no print
MIN_SUPPORT, CUT_SUPPORT, HIGH_SUPPORT = 0.35, 0.7, 0.9
MIN_PAGE_SUPPORT, MIN_EXPLAINED_FRACTION, MIN_COVERED_FRACTION = 0.7, 0.75, 0.08
MIN_INNER_PAGE_AREA = 0.4


@dataclass(frozen=True, slots=True, eq=False)
class _Rectangle:
    corners: Points
    area: float
    support: float  # the fraction of its perimeter that the outline follows

    def compute_overlap(self, other: _Rectangle) -> float:
        """Return the area of the intersection."""
        return float(cv2.intersectConvexConvex(self.corners, other.corners)[0])


def find_prints(photo: Photo) -> list[Points]:
    """Find the prints on a scanned page.

    Parameters
    ----------
    photo : (height, width, 3) ndarray of uint8

    Returns
    -------
    list of (4, 2) ndarray
        The corners of each print in pixels of `photo`, clockwise from the top left, and the prints
        in reading order. It is empty unless there are at least two prints on a plain ground.
    """
    if min(photo.shape[:2]) * WORKING_SIDE < MIN_PAGE_SIDE * max(WORKING_SIDE, *photo.shape[:2]):
        return []
    step = max(1, max(photo.shape[:2]) // (2 * WORKING_SIDE))  # averaging a whole scan is slow
    page = resize_long_side(np.ascontiguousarray(photo[::step, ::step]), WORKING_SIDE)
    scale = np.divide(photo.shape[1::-1], page.shape[1::-1])
    prints = [order_corners(corners * scale) for corners in _split_page(page)]
    return [prints[index] for index in compute_reading_order(prints)]


def cut_print(photo: Photo, corners: Points) -> Photo:
    """Cut out one print, deskewed and at the resolution of the scan.

    Parameters
    ----------
    photo : (height, width, 3) ndarray of uint8
    corners : (4, 2) ndarray
        Clockwise. The first becomes the top left, so rolling them rotates the print.

    Returns
    -------
    (height, width, 3) ndarray of uint8

    Raises
    ------
    SettingError
        If `corners` is not a convex, clockwise quadrilateral on the photo.
    """
    corners, size = np.asarray(corners, np.float32), np.array(photo.shape[1::-1])
    if (
        corners.shape != (4, 2)
        or not np.all(np.abs(corners / size - 0.5) <= 1)
        or not cv2.isContourConvex(corners)
        or cv2.contourArea(corners, oriented=True) < 1
    ):
        raise SettingError(
            f"corners must be 4 clockwise points on the photo, got {corners.tolist()}.", "corners"
        )
    homography, print_size = compute_print_transform(corners)
    # OpenCV puts the origin at the centre of the first pixel.
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    pixels = cv2.warpPerspective(
        photo,
        np.linalg.inv(shift) @ homography @ shift,
        print_size,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(pixels, np.uint8)


def compute_print_transform(corners: Points) -> tuple[Floats, tuple[int, int]]:
    """Return the homography from the page to the output of `cut_print`, and that output's size."""
    lengths = np.linalg.norm(corners - np.roll(corners, -1, 0), axis=1)
    width, height = (max(1, round(length)) for length in lengths.reshape(2, 2).mean(0).tolist())
    target = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    homography = cv2.getPerspectiveTransform(corners.astype(np.float32), target)
    return np.asarray(homography, float), (width, height)


def _split_page(page: Photo, *, is_inner_page: bool = False) -> list[Points]:
    distance, noise = _compute_ground_distance(page)
    if noise > MAX_GROUND_NOISE:
        return []
    masks = [_threshold_distance(distance, (2 + 3 * noise) * f) for f in THRESHOLD_FACTORS]
    candidates = [rectangle for mask in masks for rectangle in _find_rectangles(mask)]
    prints = _select_prints([c for c in candidates if _has_contrast(page, c)])
    if _is_page_of_prints(prints, masks[1]):
        return [rectangle.corners for rectangle in prints]
    if is_inner_page or len(prints) != 1 or prints[0].area < MIN_INNER_PAGE_AREA * distance.size:
        return []
    # An album page that is smaller than the scanner's bed has a ground of its own.
    corners = order_corners(prints[0].corners)
    corners = corners + 0.02 * (corners.mean(0) - corners)
    inverse = np.linalg.inv(compute_print_transform(corners)[0])[:2]
    inner_prints = _split_page(cut_print(page, corners), is_inner_page=True)
    return [transform_points(inner, inverse) for inner in inner_prints]


def _compute_ground_distance(page: Photo) -> tuple[Floats, float]:
    """Return each pixel's distance from the ground's colour, and the noise of the ground."""
    smooth = np.asarray(cv2.blur(page, (3, 3)), np.float32)
    samples = smooth[2::6, 2::6]
    y, x = np.mgrid[: samples.shape[0], : samples.shape[1]] / max(samples.shape) - 0.5
    basis = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    is_margin = np.ones(samples.shape[:2], bool)
    is_margin[(inset := MARGIN_WIDTH // 6) : -inset, inset:-inset] = False
    margin = samples[is_margin]
    margin = margin[:: 1 + len(margin) // 300]
    neighbor_counts = (np.abs(margin[:, None] - margin).max(2) < 6).sum(1)
    errors = np.abs(samples - margin[neighbor_counts.argmax()]).max(2)
    is_ground: Booleans = errors < 10
    for _ in range(4):  # the inliers grow along the gradient of the illumination
        surface = basis @ np.linalg.lstsq(basis[is_ground], samples[is_ground])[0]
        errors = np.abs(samples - surface).max(2)
        noise = float(np.median(errors[is_ground]))
        is_ground = errors <= 2 + 3 * noise
    ground = cv2.resize(surface.astype(np.float32), page.shape[1::-1])
    red, green, blue = np.moveaxis(np.abs(smooth - ground), 2, 0)
    return np.maximum(np.maximum(red, green), blue), noise


def _threshold_distance(distance: Floats, threshold: float) -> Photo:
    """Return a mask of the regions over `threshold`, without their holes, dust and captions."""
    mask = _open_mask((distance > threshold).astype(np.uint8), MAX_DUST_SIDE + 1)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(mask, contours, -1, (1,), cv2.FILLED)
    return _open_mask(mask, MAX_CAPTION_HEIGHT + 1)


def _open_mask(mask: Photo, side: int) -> Photo:
    kernel = np.ones((side, side), np.uint8)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel), np.uint8)


def _find_rectangles(mask: Photo) -> list[_Rectangle]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outlines = [c[:, 0].astype(np.float32) + 0.5 for c in contours if len(c) > 2 * MIN_PRINT_SIDE]
    size = mask.shape[1], mask.shape[0]
    return [rectangle for outline in outlines for rectangle in _split_outline(outline, size)]


def _split_outline(outline: Points, size: tuple[int, int]) -> list[_Rectangle]:
    """Fit one rectangle, or cut the outline of touching prints between two concave corners."""
    if not (whole := _fit_rectangle(outline, size)) or whole.support < HIGH_SUPPORT:
        best_support, best_parts = max(CUT_SUPPORT, whole.support if whole else 0), None
        for start, end in combinations(_find_concave_corners(outline), 2):
            parts = outline[start : end + 1], np.concatenate([outline[end:], outline[: start + 1]])
            if np.linalg.norm(outline[start] - outline[end]) > min(map(len, parts)) / 3:
                continue
            for part in parts:
                if (fitted := _fit_rectangle(part, size)) and fitted.support > best_support:
                    best_support, best_parts = fitted.support, parts
        if best_parts and min(map(len, best_parts)) > 2 * MIN_PRINT_SIDE:
            pieces = [piece for part in best_parts for piece in _split_outline(part, size)]
            return pieces + ([whole] if whole else [])
    return [whole] if whole else []


def _find_concave_corners(outline: Points, max_count: int = 8) -> list[int]:
    """Return the sorted indexes of the concave vertices with the longest adjacent edges."""
    vertices = cv2.approxPolyDP(outline, 2 * EDGE_TOLERANCE, closed=True)[:, 0]
    incoming, outgoing = vertices - np.roll(vertices, 1, 0), np.roll(vertices, -1, 0) - vertices
    # External contours are counterclockwise, so a concave vertex has a positive cross product.
    cross = incoming[:, 0] * outgoing[:, 1] - incoming[:, 1] * outgoing[:, 0]
    strength = np.linalg.norm(incoming, axis=1) * np.linalg.norm(outgoing, axis=1) * (cross > 0)
    ranked = [i for i in np.argsort(-strength)[:max_count] if strength[i] > MIN_PRINT_SIDE**2]
    return sorted(int(np.abs(outline - vertices[i]).sum(1).argmin()) for i in ranked)


def _fit_rectangle(outline: Points, size: tuple[int, int]) -> _Rectangle | None:
    box = cv2.minAreaRect(outline)
    short, long = sorted(box[1])
    if (
        short < max(MIN_PRINT_SIDE, long / MAX_ASPECT)
        or short * long < MIN_PRINT_AREA * size[0] * size[1]
    ):
        return None
    corners = np.asarray(cv2.boxPoints(box), np.float32)
    supports = []
    for start, end in zip(corners, np.roll(corners, -1, 0), strict=True):
        middle = (start + end) / 2
        if min(*middle, *(size - middle)) < EDGE_TOLERANCE:
            continue  # the edge of the scan is straight, whatever it cuts
        dx, dy = (end - start) / (length := np.linalg.norm(end - start))
        along, across = ((outline - start) @ np.array([[dx, -dy], [dy, dx]])).T
        is_on_side: Booleans = np.abs(across) < EDGE_TOLERANCE
        supports.append(min(1, 2 * len(np.unique(along[is_on_side] // 2)) / length))
    if len(supports) < 2 or (support := float(np.mean(supports))) < MIN_SUPPORT:
        return None
    return _Rectangle(corners, short * long, support)


def _has_contrast(page: Photo, rectangle: _Rectangle) -> bool:
    origin, first, _, last = rectangle.corners
    u, v = np.mgrid[0.1:0.9:12j, 0.1:0.9:12j].reshape(2, -1, 1)
    points = (origin + u * (first - origin) + v * (last - origin)).astype(int)
    x, y = points.clip(0, np.subtract(page.shape[1::-1], 1)).T
    return bool(page[y, x].std(0).max() >= MIN_PRINT_CONTRAST)


def _select_prints(candidates: list[_Rectangle]) -> list[_Rectangle]:
    """Keep one candidate for each print. From the smallest up, each may replace those within it."""
    selected: list[_Rectangle] = []
    for candidate in sorted(candidates, key=lambda rectangle: rectangle.area):
        inner = [r for r in selected if candidate.compute_overlap(r) > 0.3 * r.area]
        distinct = [r for r in inner if r.support >= CUT_SUPPORT]
        covered = sum(r.area for r in distinct) / candidate.area
        if len(distinct) > 1 and (covered > 0.7 or candidate.support < HIGH_SUPPORT):
            continue  # adjacent prints, joined by their shadows
        # A larger candidate may be less exact, since a weak threshold also finds pale regions.
        if all(
            candidate.support >= r.support - 0.03 - 0.6 * max(0, 0.9 - r.area / candidate.area)
            for r in inner
        ):
            selected = [*(r for r in selected if r not in inner), candidate]
    return selected


def _is_page_of_prints(prints: list[_Rectangle], foreground: Photo) -> bool:
    if len(prints) < 2:
        return False
    supports = sorted(rectangle.support for rectangle in prints)
    is_print = np.zeros_like(foreground)
    for rectangle in prints:
        cv2.fillConvexPoly(is_print, rectangle.corners.astype(np.int32), (1,))
    return bool(
        supports[-1] >= HIGH_SUPPORT
        and np.average([r.support for r in prints], weights=[r.area for r in prints])
        >= MIN_PAGE_SUPPORT
        and is_print.mean() >= MIN_COVERED_FRACTION
        and np.sum(foreground & is_print) >= MIN_EXPLAINED_FRACTION * foreground.sum()
    )


def order_corners(corners: Points) -> Points:
    """Order the corners clockwise, so that the first edge is within 45 degrees of horizontal."""
    x, y = (corners - corners.mean(0)).T
    clockwise: Points = corners[np.arctan2(y, x).argsort()].astype(float)
    edges = np.roll(clockwise, -1, 0) - clockwise
    return np.roll(clockwise, -int((edges[:, 0] / np.linalg.norm(edges, axis=1)).argmax()), 0)


def compute_reading_order(prints: list[Points]) -> list[int]:
    """Return the indexes of `prints`, row by row and from left to right."""
    rows: list[list[int]] = []
    for index in sorted(range(len(prints)), key=lambda i: prints[i][:, 1].mean()):
        if not rows or prints[index][:, 1].mean() > prints[rows[-1][0]][:, 1].max():
            rows.append([])
        rows[-1].append(index)
    return [i for row in rows for i in sorted(row, key=lambda i: prints[i][:, 0].mean())]
