"""The search for every face of a photo: at any size, filling the frame, or rotated."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from kinlens.core.arrays import Photo, Points
from kinlens.detection.context import Networks
from kinlens.detection.geometry import (
    MIRRORED_ORDER,
    SIDE,
    TEMPLATE,
    estimate_similarity_transform,
    invert_transform,
    resize_long_side,
    transform_points,
    warp_image,
)
from kinlens.detection.results import Detections, Face
from kinlens.detection.tiling import detect_tiled, non_max_suppression
from kinlens.errors import LimitError
from kinlens.inference.registry import get_threshold

MAX_FACES = 3000
# Long sides at which a photo is searched.
COARSE_SIDE, BASE_SIDE, DECODE_SIDE, MAX_SIDE = 192, 768, 1536, 6144
# Detector scores: a candidate is refined; a face, or a small face, is reported; it is upright.
CANDIDATE_THRESHOLD, FACE_THRESHOLD, SMALL_FACE_THRESHOLD, HIGH_CONFIDENCE_THRESHOLD = (
    get_threshold(f"{name}_score") for name in ("candidate", "face", "small_face", "upright")
)
# Sums of a detector score and the embedder's norm: no other rotation is tried; one is accepted.
UPRIGHT_EVIDENCE, ROTATED_EVIDENCE = map(get_threshold, ("upright_evidence", "rotated_evidence"))
ROTATION_MARGIN = 0.06
SMALL_FACE_SIDE = 24  # at the searched scale, such a face suggests that smaller ones were missed
THUMBNAIL_SIDE, REFINEMENT_SIDE = 256, 128
REFINEMENT_TEMPLATE = (TEMPLATE - SIDE / 2) * 0.85 + REFINEMENT_SIDE / 2
ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


def find_faces(photo: Photo, networks: Networks, name: str, upright: bool) -> list[Face]:
    """Return the faces from left to right. `upright` skips the other rotations."""
    base_side = np.clip(max(photo.shape[:2]), 96, BASE_SIDE)
    search = _Search(photo, resize_long_side(photo, base_side), networks)
    candidates = search.detect_coarse()
    if candidates.max_score < HIGH_CONFIDENCE_THRESHOLD and not upright:
        search, candidates = search.select_rotation(candidates)
    candidates = search.detect_fine(candidates)
    if len(candidates := candidates[candidates.scores > CANDIDATE_THRESHOLD]) > MAX_FACES:
        raise LimitError(f"{name} shows over {MAX_FACES:,} faces. Cut it into parts.")
    # A small face is not refined, so its first score alone must be higher.
    is_large = candidates.areas >= SMALL_FACE_SIDE**2
    for index in np.flatnonzero(is_large).tolist():
        search.refine_in_place(candidates, index)
    faces = candidates[candidates.scores > np.where(is_large, FACE_THRESHOLD, SMALL_FACE_THRESHOLD)]
    if not faces and max(photo.shape[:2]) <= THUMBNAIL_SIDE:
        # A tight crop hides the hair and outline of a face, so a candidate that fills it suffices.
        best = candidates[:1]
        faces = best[(best.scores > CANDIDATE_THRESHOLD) & (best.areas > photo[..., 0].size / 7)]
    # An inverted face can pass for an upright one, but not with a high score.
    is_inverted = [
        not upright and score < HIGH_CONFIDENCE_THRESHOLD and search.correct_inversion(faces, index)
        for index, score in enumerate(faces.scores.tolist())
    ]
    order = np.argsort(faces.boxes[:, 0] + faces.boxes[:, 2], kind="stable")
    boxes = np.clip(faces.boxes, 0, np.tile(photo.shape[1::-1], 2))
    return [
        Face(
            number=number,
            box=tuple(boxes[index].round(1).tolist()),
            points=tuple(map(tuple, faces.landmarks[index].round(2).tolist())),
            score=round(float(faces.scores[index]), 3),
            turn=(90 * search.rotation + 180 * is_inverted[index]) % 360,
        )
        for number, index in enumerate(order, 1)
    ]


def get_max_search_side(side: int) -> float:
    """Return the finest scale for a photo that shows no face: it finds faces of 36 pixels."""
    return min(side, max(DECODE_SIDE, side / 3))


def _compute_strength(found: Detections) -> float:
    """Several middling faces outweigh one false face."""
    return float(np.linalg.norm(found.scores[:4] - CANDIDATE_THRESHOLD))


@dataclass(frozen=True, slots=True, eq=False)
class _Search:
    photo: Photo
    base: Photo  # at up to BASE_SIDE
    networks: Networks
    rotation: int = 0  # clockwise quarter turns. Detections are in the unrotated photo's pixels.

    def detect_coarse(self) -> Detections:
        if max(self.base.shape) <= THUMBNAIL_SIDE:
            return self._detect_scaled(self.base, border=16)
        large = self._detect_scaled(resize_long_side(self.base, COARSE_SIDE), border=16)
        large = large[large.areas > (max(self.photo.shape) * 32 / COARSE_SIDE) ** 2]
        return non_max_suppression(large, self._detect_scaled(self.base))

    def detect_fine(self, found: Detections) -> Detections:
        """Double the scale while the photo shows no face, or faces near the smallest detectable."""
        full_side, side = max(self.photo.shape[:2]), max(self.base.shape[:2])
        while side * 1.2 < min(full_side, MAX_SIDE):
            areas = found.areas[found.scores > FACE_THRESHOLD - 0.1]
            min_area = (SMALL_FACE_SIDE * full_side / side) ** 2
            if found.max_score > FACE_THRESHOLD and areas.min() > min_area:
                break
            if not len(areas) and side >= get_max_search_side(full_side):
                break
            side = min(full_side, 2 * side)
            finer = self._detect_scaled(resize_long_side(self.photo, side))
            found = non_max_suppression(found, finer[finer.areas < (96 * full_side / side) ** 2])
        return found

    def select_rotation(self, found: Detections) -> tuple[_Search, Detections]:
        """The detector gives a sideways face a middling score; the embedder gives it a low norm."""
        if self._compute_evidence(found) >= UPRIGHT_EVIDENCE:
            return self, found
        searches = (replace(self, rotation=rotation) for rotation in ROTATIONS)
        rotated = [(search, search.detect_coarse()) for search in searches]
        search, best = max(rotated, key=lambda item: _compute_strength(item[1]))
        is_stronger = _compute_strength(best) > _compute_strength(found) + ROTATION_MARGIN
        if is_stronger and self._compute_evidence(best) >= ROTATED_EVIDENCE:
            return search, best
        return self, found

    def correct_inversion(self, found: Detections, index: int) -> bool:
        """Turn a face by 180 degrees, in place, if the detector prefers it so."""
        opposite = found.boxes[index].reshape(2, 2).sum(0) - found.landmarks[index]
        landmarks, score = self._refine_landmarks(opposite, mirrored=False)
        if is_inverted := bool(score > found.scores[index] + ROTATION_MARGIN):
            found.landmarks[index], found.scores[index] = landmarks, score
            self.refine_in_place(found, index)
        return is_inverted

    def refine_in_place(self, found: Detections, index: int) -> None:
        """Detect again, upright and at the best size: firmer landmarks, fewer false faces."""
        landmarks, score = self._refine_landmarks(found.landmarks[index], mirrored=False)
        is_doubtful = (found.scores[index] + score) / 2 < FACE_THRESHOLD - 0.08
        if not is_doubtful or max(self.photo.shape) <= THUMBNAIL_SIDE:
            mirrored, mirrored_score = self._refine_landmarks(landmarks, mirrored=True)
            found.landmarks[index], score = (landmarks + mirrored) / 2, max(score, mirrored_score)
        found.scores[index] = (found.scores[index] + score) / 2

    def _compute_evidence(self, found: Detections) -> float:
        evidence = 0.0
        for landmarks, score in zip(found.landmarks[:2], found.scores[:2], strict=True):
            if score > FACE_THRESHOLD - 0.1 and evidence < UPRIGHT_EVIDENCE:
                transform = estimate_similarity_transform(landmarks, TEMPLATE)
                _, norm = self.networks.embedder(warp_image(self.photo, transform, SIDE))
                evidence = max(evidence, score + norm)
        return evidence

    def _detect_scaled(self, scaled: Photo, border: int = 0) -> Detections:
        pixels = cv2.rotate(scaled, ROTATIONS[self.rotation]) if self.rotation else scaled
        found = detect_tiled(
            np.asarray(pixels, np.uint8), self.networks.detector, CANDIDATE_THRESHOLD, border
        )
        points = np.hstack([found.boxes.reshape(-1, 2, 2), found.landmarks]) / pixels.shape[1::-1]
        for _ in range(self.rotation):
            points = np.stack([points[..., 1], 1 - points[..., 0]], -1)
        points = points * self.photo.shape[1::-1]
        boxes = np.sort(points[:, :2], axis=1).reshape(-1, 4)
        return Detections(boxes, points[:, 2:], found.scores)

    def _refine_landmarks(self, landmarks: Points, *, mirrored: bool) -> tuple[Points, float]:
        transform, side = (
            estimate_similarity_transform(landmarks, REFINEMENT_TEMPLATE),
            REFINEMENT_SIDE,
        )
        pixels = warp_image(self.photo, transform, side)
        pixels = np.asarray(cv2.flip(pixels, 1), np.uint8) if mirrored else pixels
        cells = self.networks.detector(pixels, 0.1)
        offsets = np.abs((cells.boxes[:, :2] + cells.boxes[:, 2:]) / 2 - side / 2).max(1)
        if not (cells := cells[(offsets < side / 5) & (cells.areas > (side / 3) ** 2)]):
            return landmarks, 0.0
        votes = cells.scores**4
        refined = (votes @ cells.landmarks.reshape(-1, 10) / votes.sum()).reshape(5, 2)
        if mirrored:
            refined = (refined * [-1, 1] + [side, 0])[MIRRORED_ORDER]
        return transform_points(refined, invert_transform(transform)), cells.max_score
