"""`python -m benchmarks.prints_accuracy DATA`: splitting composed pages and plain photos.

The reported figures use WIDER's photos. `--tune` uses VOC's trainval photos and another seed.
`--album` puts pages of prints that show faces through an album, and checks which way is up. Its
photos are WIDER's test part, or with `--tune` the rest.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from kinlens import open_album, read_photo
from kinlens.datasets.wider import read_wider_boxes
from kinlens.detection.prints import find_prints
from kinlens.io.images import encode_image

PAGE_COUNT, PHOTO_COUNT = 200, 500
PAGE_SIZE = 1240, 1754  # A4 at 150 dpi
GROUND_COLORS = {"white": (246, 246, 246), "black": (18, 18, 18), "paper": (205, 186, 150)}
MIN_IOU, MAX_SKEW_ERROR = 0.85, 2  # the skew is in degrees
MIN_FACE_HEIGHT = 64  # of a photo's largest face, in WIDER's photos of 1024 pixels across


def list_photos(data_directory: Path, is_tuning: bool) -> list[Path]:
    if not is_tuning:
        return sorted((data_directory / "wider/WIDER_val").rglob("*.jpg"))
    root = data_directory / "voc2007/VOCdevkit/VOC2007"
    names = (root / "ImageSets/Main/trainval.txt").read_text().split()
    return [root / f"JPEGImages/{name}.jpg" for name in names]


def list_photos_with_faces(data_directory: Path, is_tuning: bool) -> list[Path]:
    boxes = read_wider_boxes(data_directory / "wider", test=not is_tuning)
    return sorted(p for p, b in boxes.items() if (b[:, 3] - b[:, 1]).max() >= MIN_FACE_HEIGHT)


def create_ground(name: str, rng: np.random.Generator) -> np.ndarray:
    width, height = PAGE_SIZE
    ground = np.full((height, width, 3), GROUND_COLORS[name] + rng.uniform(-5, 5, 3), np.float32)
    for cell_side in (3, 12, 150):  # fibres and stains
        texture = rng.normal(
            0, 2 if name == "paper" else 0.5, (height // cell_side, width // cell_side)
        )
        ground += cv2.resize(texture, PAGE_SIZE, interpolation=cv2.INTER_CUBIC)[..., None]
    return ground


def sample_layout(aspects: list[float], rng: np.random.Generator) -> list[tuple]:
    """Return a rotated rectangle for each print. They may touch, and do not overlap."""
    is_tidy, area = rng.random() < 0.5, rng.uniform(0.45, 0.7) * np.prod(PAGE_SIZE) / len(aspects)
    while True:
        boxes: list[tuple] = []
        for aspect in aspects:
            size = np.sqrt(area * rng.uniform(0.7, 1.3) * np.array([aspect, 1 / aspect]))
            for _ in range(200):
                angle = 90 * rng.integers(4) + rng.normal(0, 2) if is_tidy else rng.uniform(0, 360)
                box = tuple(rng.uniform(0, PAGE_SIZE)), tuple(size), angle
                corners = cv2.boxPoints(box)
                if np.all((corners >= 0) & (corners <= PAGE_SIZE)) and not any(
                    cv2.rotatedRectangleIntersection(box, other)[0] for other in boxes
                ):
                    boxes.append(box)
                    break
        if len(boxes) == len(aspects):
            return boxes
        area *= 0.93


def draw_print(page: np.ndarray, photo: np.ndarray, box: tuple, rng: np.random.Generator) -> list:
    """Draw a print with its shadow. Return its rectangle, and that of the picture in its border."""
    center, size, angle = box
    border = round(min(size) * rng.uniform(0.03, 0.07)) * (rng.random() < 0.5)
    picture_size = np.round(size).astype(int) - 2 * border
    pixels = cv2.resize(photo, picture_size, interpolation=cv2.INTER_AREA).astype(np.float32)
    if rng.random() < 0.5:  # monochrome or sepia
        pixels = pixels.mean(2, keepdims=True) * np.float32([1, 0.92, 0.8]) ** rng.integers(2)
    black, white = rng.uniform(5, 35), rng.uniform(230, 250)
    pixels = (black + pixels * (white - black) / 255).astype(np.float32)
    pixels = cv2.copyMakeBorder(pixels, *[border] * 4, cv2.BORDER_CONSTANT, value=[white] * 3)
    transform = cv2.getRotationMatrix2D(np.divide(size, 2), -angle, 1)
    transform[:, 2] += center - np.divide(size, 2)
    alpha = cv2.warpAffine(np.ones(pixels.shape[:2], np.float32), transform, PAGE_SIZE)
    shadow = cv2.blur(np.roll(alpha, rng.integers(0, 5, 2), (0, 1)), (7, 7))
    page *= ((1 - rng.uniform(0, 0.4) * shadow) * (1 - alpha))[..., None]
    page += cv2.warpAffine(pixels, transform, PAGE_SIZE)
    return [box, (center, tuple(picture_size.tolist()), angle)]


def compose_page(paths: list[Path], ground: str, rng: np.random.Generator) -> tuple:
    photos, page = list(map(read_photo, paths)), create_ground(ground, rng)
    for _ in range(rng.integers(4)):  # captions
        ink, origin = [220 if ground == "black" else 50] * 3, rng.integers(0, PAGE_SIZE).tolist()
        caption = np.zeros(page.shape[:2], np.uint8)
        cv2.putText(caption, "Summer 1952", origin, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 1.2, 255, 2)
        page[caption > 127] = ink
    layout = sample_layout([np.clip(p.shape[1] / p.shape[0], 0.5, 2) for p in photos], rng)
    truths = [draw_print(page, p, box, rng) for p, box in zip(photos, layout, strict=True)]
    page *= np.linspace(1, rng.uniform(0.92, 1), len(page), dtype=np.float32)[:, None, None]
    page += rng.standard_normal((*page.shape[:2], 1), np.float32) * rng.uniform(1, 5)
    return read_photo(encode_image(page.clip(0, 255).astype(np.uint8))), truths


def is_match(corners: np.ndarray, box: tuple) -> bool:
    corners, expected = corners.astype(np.float32), cv2.boxPoints(box)
    intersection = cv2.intersectConvexConvex(corners, expected)[0]
    union = cv2.contourArea(corners) + cv2.contourArea(expected) - intersection
    dx, dy = corners[1] - corners[0]
    skew_error = abs((np.degrees(np.arctan2(dy, dx)) - box[2] + 45) % 90 - 45)
    return intersection >= MIN_IOU * union and skew_error <= MAX_SKEW_ERROR


def generate_pages(paths: list[Path], seed: int):
    for index in range(PAGE_COUNT):
        rng, ground = np.random.default_rng([seed, index]), [*GROUND_COLORS][index % 3]
        chosen = rng.choice(len(paths), rng.integers(2, 9), replace=False)
        yield ground, *compose_page([paths[i] for i in chosen], ground, rng)


def generate_photos(paths: list[Path], seed: int):
    """Every fifth photo gets a plain frame."""
    rng = np.random.default_rng(seed)
    for index, path_index in enumerate(rng.choice(len(paths), PHOTO_COUNT, replace=False)):
        photo = read_photo(paths[path_index])
        width = round(min(photo.shape[:2]) * rng.uniform(0.03, 0.25)) * (index % 5 == 0)
        color = [*GROUND_COLORS.values()][index % 3]
        yield (
            paths[path_index],
            cv2.copyMakeBorder(photo, *[width] * 4, cv2.BORDER_CONSTANT, value=color),
        )


def print_accuracy(pages, photos) -> None:
    is_recovered, extra_count, seconds = defaultdict(list), 0, []
    for ground, page, truths in pages:
        start = time.thread_time()
        found = find_prints(page)
        seconds.append(time.thread_time() - start)
        matches = [any(is_match(c, box) for c in found for box in boxes) for boxes in truths]
        is_recovered[ground] += matches
        is_recovered["all"] += matches
        extra_count += len(found) - sum(matches)
    for ground, matches in sorted(is_recovered.items()):
        print(f"{ground}: {np.mean(matches):.1%} of {len(matches)} prints recovered")
    print(
        f"{extra_count} inexact or false prints; median {np.median(seconds) * 1000:.0f} ms a page"
    )
    split = [path.name for path, photo in photos if find_prints(photo)]
    print(f"{len(split)} of {PHOTO_COUNT} ordinary photos split: {', '.join(split)}")


def classify_print(outlines: list[np.ndarray], boxes: list[tuple]) -> str:
    """Each of `outlines` starts with the top edge of its print, as the album displays it."""
    for corners in outlines:
        if any(is_match(corners, box) for box in boxes):
            dx, dy = corners[1] - corners[0]
            error = (np.degrees(np.arctan2(dy, dx)) - boxes[0][2] + 180) % 360 - 180
            return "upright" if abs(error) <= MAX_SKEW_ERROR else "cut out but not upright"
    return "missed or inexact"


def print_album_accuracy(pages) -> None:
    outcomes, seconds = Counter(), []
    with tempfile.TemporaryDirectory() as directory:
        for index, (_, page, truths) in enumerate(pages):
            (path := Path(directory, f"{index}.jpg")).write_bytes(encode_image(page, quality=95))
            album, start = open_album(path.with_suffix(".kinlens")), time.process_time()
            album.add(path)
            seconds.append(time.process_time() - start)
            outlines = [np.array(album.photo(key).file_corners) for key in album.photo(path).prints]
            outcomes.update(classify_print(outlines, boxes) for boxes in truths)
            print(f"{index + 1} pages: {dict(outcomes)}", file=sys.stderr)
    for outcome, count in outcomes.most_common():
        print(f"{outcome}: {count / outcomes.total():.1%}, {count} of {outcomes.total()} prints")
    print(f"{len(seconds)} pages; median {np.median(seconds):.1f} s of CPU time a page")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--album", action="store_true")
    parser.add_argument("--pages", type=int, default=PAGE_COUNT)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    list_paths, seed = list_photos_with_faces if options.album else list_photos, int(options.tune)
    photo_paths = list_paths(options.data_directory, options.tune)
    composed_pages = islice(generate_pages(photo_paths, seed), options.pages)
    if options.album:
        print_album_accuracy(composed_pages)
    else:
        print_accuracy(composed_pages, generate_photos(photo_paths, seed))
