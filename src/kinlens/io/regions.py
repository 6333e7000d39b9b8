"""A named part of a photo, and how it moves under the photo's EXIF orientation."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from kinlens.core.arrays import Floats
from kinlens.core.boxes import compute_areas, compute_intersections
from kinlens.core.text import fold_accents

type Box = tuple[float, ...]  # left, top, right, bottom

NO_TREE_ID = "@VOID@"  # GEDCOM's null pointer: the user keeps this person outside the tree
INVERSE_ORIENTATIONS = {6: 8, 8: 6}  # the others are their own inverse
# What taggers and their users enter for a face without a name, in lower case and without accents.
PLACEHOLDER_NAME = re.compile(
    r"(unknown|unnamed|unidentified|unconfirmed|untitled|ignored?|no ?name|n n|nn|n a|f{16}|face"
    r"|unbekannte?|unbestatigt|ignoriert|inconnue?|non confirmee?|ignoree?|desconocid[oa]"
    r"|sin confirmar|ignorad[oa]|desconhecid[oa]|sconosciut[oa]|ignorat[oa]|onbekend|genegeerd"
    r"|okand|ukjent|ukendt|tuntematon|nieznan[ya]|неизвестн\w*|未知|不明)"
    r"( (person|people|face|man|woman|child|boy|girl)s?)?"
)


@dataclass(frozen=True, slots=True)
class Region:
    name: str  # empty for a face without one
    box: Box  # from 0 to 1
    person_id: str | None = None  # stable across renames, and distinct for namesakes
    tree_id: str | None = None  # the person's GEDCOM cross-reference, such as @I12@
    is_whole_person: bool = False  # the box may enclose the body too
    tree_name: str | None = None  # the tree's name for `tree_id`, if it is not `name`


def normalize_name(text: str) -> str:
    """Normalize to NFC and single spaces, without the characters that XML forbids."""
    characters = (
        " " if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" else c for c in text
    )
    return unicodedata.normalize("NFC", " ".join("".join(characters).split()))


def normalize_imported_name(text: str) -> str:
    """Return an empty string for a placeholder such as `Unknown`, `_UNKNOWN_ 3` or `?`."""
    words = re.findall(r"[^\W\d_]+", fold_accents(text))
    is_placeholder = PLACEHOLDER_NAME.fullmatch(" ".join(words)) or not text.strip("?-_.() ")
    return "" if is_placeholder else normalize_name(text)


def create_region(name: str, box: Box) -> Region | None:
    """None for a box that is empty or not a number."""
    left, top, right, bottom = clipped = tuple(min(max(edge, 0.0), 1.0) for edge in box)
    return Region(normalize_name(name), clipped) if left < right and top < bottom else None


def convert_to_upright(box: Box, orientation: int) -> Box:
    left, top, right, bottom = box
    if orientation >= 5:
        left, top, right, bottom = top, left, bottom, right
    if orientation in (2, 3, 6, 7):
        left, right = 1 - right, 1 - left
    if orientation in (3, 4, 7, 8):
        top, bottom = 1 - bottom, 1 - top
    return left, top, right, bottom


def convert_to_stored(box: Box, orientation: int) -> Box:
    return convert_to_upright(box, INVERSE_ORIENTATIONS.get(orientation, orientation))


def compute_relative_orientation(applied: int, expected: int) -> int:
    """Return the orientation that completes `applied` to `expected`."""
    probe = 0.0, 0.125, 0.25, 0.5  # asymmetric, and exact in binary
    source, target = (convert_to_upright(probe, value) for value in (applied, expected))
    return next(value for value in range(1, 9) if convert_to_upright(source, value) == target)


def _compute_face_overlaps(box: Box, others: Floats) -> Floats:
    boxes = np.array([box], float)
    shared, areas = compute_intersections(boxes, others)[0], compute_areas(others)
    small, large = np.minimum(compute_areas(boxes), areas), np.maximum(compute_areas(boxes), areas)
    is_same_face = shared > np.maximum(0.55 * small, 0.1 * large)  # programs differ in margin
    iou: Floats = shared * is_same_face / np.where(is_same_face, small + large - shared, 1)
    return iou


def contains_center(outer: Box, inner: Box) -> bool:
    return all(outer[i] <= (inner[i] + inner[i + 2]) / 2 <= outer[i + 2] for i in (0, 1))


def compute_face_overlap(first: Box, second: Box) -> float:
    """Compute the intersection over union of two boxes of one face, or 0 for different faces."""
    if any(first[axis] >= second[axis + 2] or second[axis] >= first[axis + 2] for axis in (0, 1)):
        return 0.0  # disjoint: the common case, which NumPy's call overhead would dominate
    return float(_compute_face_overlaps(first, np.array([second], float))[0])


def match_greedily(scores: dict[tuple[int, int], float]) -> dict[int, int]:
    """Match the indices of the keys one to one, in descending order of score."""
    pairs: dict[int, int] = {}
    matched = set()
    for (first, second), score in sorted(scores.items(), key=lambda item: -item[1]):
        if score > 0 and first not in pairs and second not in matched:
            pairs[first] = second
            matched.add(second)
    return pairs


def merge_regions(sources: list[list[Region]]) -> list[Region]:
    """Keep each face once, from the first source that lists it."""
    merged: list[Region] = []
    for regions in filter(None, sources):
        duplicates = match_boxes([r.box for r in regions], [r.box for r in merged])
        merged += [region for index, region in enumerate(regions) if index not in duplicates]
    return merged


def match_boxes(first: list[Box], second: list[Box]) -> dict[int, int]:
    others = np.asfortranarray(second, float).reshape(-1, 4)  # contiguous columns are faster
    rows = enumerate(_compute_face_overlaps(box, others) for box in first)
    return match_greedily({(i, int(j)): row[j] for i, row in rows for j in row.nonzero()[0]})
