"""Which face of a photo is meant. An ambiguous choice is an error."""

from collections.abc import Sequence

import numpy as np

from kinlens.detection.geometry import TEMPLATE
from kinlens.detection.results import Face
from kinlens.errors import NoFaceError, SeveralFacesError

COMPARABLE_FRACTION = 0.5  # of the largest face's size
MAX_LISTED_FACES = 30


def select_face(faces: Sequence[Face], number: int | None, name: str) -> Face:
    if not faces:
        raise NoFaceError(f"No face was found in {name}. Try a larger or clearer copy.")
    if number is not None:
        if not 1 <= number <= len(faces):
            message = f"{name} has no face {number}. It shows:{_format_faces(faces, name)}"
            raise NoFaceError(message, faces=faces)
        return faces[number - 1]
    largest = max(faces, key=lambda face: face.size)
    if sum(face.size >= COMPARABLE_FRACTION * largest.size for face in faces) > 1:
        raise SeveralFacesError(
            f"{name} shows {len(faces)} faces. Choose one by its number, counted from the left:"
            + _format_faces(faces, name),
            faces=faces,
        )
    return largest


def select_central_face(faces: Sequence[Face], size: tuple[int, int]) -> Face:
    """Return the face that a crop was cut around. Without any, assume one that fills the crop."""

    def compute_centrality(face: Face) -> float:
        center = np.reshape(face.box, (2, 2)).mean(0)
        return float(0.5 * face.size - np.linalg.norm(center - np.divide(size, 2)))

    points = tuple(map(tuple, (TEMPLATE - [14, 22]) / 84 * size))
    assumed = Face(number=1, box=(0, 0, *size), points=points, score=0.0)
    return max(faces, key=compute_centrality, default=assumed)


def _format_faces(faces: Sequence[Face], name: str) -> str:
    lines = [f"\n  {name}#{face.number}  box {list(map(round, face.box))}" for face in faces]
    rest = "\n  ... `kinlens faces` lists all." * (len(faces) > MAX_LISTED_FACES)
    return "".join(lines[:MAX_LISTED_FACES]) + rest
