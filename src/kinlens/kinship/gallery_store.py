"""Embedded faces as growing arrays, and their `.npz` file, which holds no pickle."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinlens.core.arrays import Vectors
from kinlens.detection.results import Face
from kinlens.errors import DataError, LimitError, SettingError
from kinlens.inference.embedder import ATTRIBUTES, IDENTITY
from kinlens.io.files import PathLike, atomic_write
from kinlens.kinship.results import UsedFace
from kinlens.kinship.subjects import FaceSample
from kinlens.kinship.thumbnails import THUMBNAIL_SIDE

FORMAT_VERSION = 1  # increment it when `RECORD`, or the meaning of a field, changes
MAX_FILE_BYTES = 16_000_000_000
HEADER_NAME = "kinlens_gallery"
VECTOR_LENGTH = IDENTITY.stop
RECORD = np.dtype(
    [
        ("embedding_tail", "<f4", ATTRIBUTES.stop - VECTOR_LENGTH),
        ("signature", "<f8", 40),
        ("thumbnail", "<f2", (THUMBNAIL_SIDE, THUMBNAIL_SIDE)),
        ("photo_size", "<i4", 2),
        ("number", "<i4"),
        ("turn", "<i4"),
        ("box", "<f8", 4),
        ("points", "<f8", (5, 2)),
        ("score", "<f8"),
        ("quality", "<f8"),
    ]
)

type Texts = tuple[str | None, str, str, tuple[str, ...]]  # label, photo, detector, cautions


@dataclass(slots=True, eq=False)
class FaceStore:
    """The identity vectors are one contiguous matrix. Rows past `len(texts)` are spare capacity."""

    embedder_digest: str
    texts: list[Texts] = field(default_factory=list)
    vectors: Vectors = field(default_factory=lambda: np.empty((0, VECTOR_LENGTH), np.float32))
    records: NDArray[Any] = field(default_factory=lambda: np.empty(0, RECORD))

    def append_sample(self, sample: FaceSample) -> None:
        if (index := len(self.texts)) == len(self.records):
            self.vectors, self.records = _grow_array(self.vectors), _grow_array(self.records)
        face = sample.face
        self.vectors[index] = sample.vector
        self.records[index] = (
            sample.embedding[VECTOR_LENGTH:],
            sample.signature,
            sample.photo_thumbnail,
            sample.photo_size,
            face.number,
            face.turn,
            face.box,
            face.points,
            face.score,
            sample.used.quality,
        )
        self.texts.append((sample.label, sample.photo, sample.detector_digest, sample.cautions))

    def get_sample(self, index: int) -> FaceSample:
        (label, photo, detector_digest, cautions), record = self.texts[index], self.records[index]
        face = Face(
            number=int(record["number"]),
            box=tuple(record["box"].tolist()),
            points=tuple(map(tuple, record["points"].tolist())),
            score=float(record["score"]),
            turn=int(record["turn"]),
        )
        embedding = np.concatenate([self.vectors[index], record["embedding_tail"]])
        return FaceSample(
            used=UsedFace(photo=photo, face=face, quality=float(record["quality"])),
            features=embedding,
            embedding=embedding,
            signature=record["signature"].copy(),
            photo_size=tuple(record["photo_size"].tolist()),
            photo_thumbnail=record["thumbnail"].copy(),
            detector_digest=detector_digest,
            embedder_digest=self.embedder_digest,
            cautions=cautions,
            label=label,
        )

    def save(self, path: PathLike) -> None:
        target = Path(path)
        if target.exists() and target.stat().st_size and not _is_gallery(target):
            raise SettingError(f"{path} exists and is not a gallery. Choose another name.", "path")
        texts = self.texts.copy()
        header = {"format": FORMAT_VERSION, "embedder": self.embedder_digest, "faces": texts}
        arrays = {
            HEADER_NAME: np.frombuffer(json.dumps(header).encode(), np.uint8),
            "vectors": self.vectors[: len(texts)],
            "records": self.records[: len(texts)],
        }
        with atomic_write(path) as file:
            np.savez(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        damaged = DataError(f"{path} is damaged, or is not a kinlens gallery.")
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_FILE_BYTES:
                    raise LimitError(f"{path} unpacks to over {MAX_FILE_BYTES // 10**9} GB.")
                header = json.loads(arrays[HEADER_NAME].tobytes())
                if header["format"] > FORMAT_VERSION:
                    raise DataError(f"{path} is from a later kinlens. Upgrade to open it.")
                texts: list[Texts] = [(a, b, c, tuple(d)) for a, b, c, d in header["faces"]]
                store = cls(str(header["embedder"]), texts, arrays["vectors"], arrays["records"])
        except OSError as error:
            raise DataError(f"{path} cannot be read: {error.strerror or error}.") from error
        except DataError, LimitError:
            raise
        except Exception as error:  # zipfile, NumPy and json each raise their own types
            raise damaged from error
        layout = [(array.dtype, array.shape) for array in (store.vectors, store.records)]
        expected = [(np.float32, (len(texts), VECTOR_LENGTH)), (RECORD, (len(texts),))]
        if layout != expected or not np.isfinite(store.vectors).all():
            raise damaged
        return store


def _grow_array(array: NDArray[Any]) -> NDArray[Any]:
    """Double the capacity, so that appending takes amortized constant time."""
    grown = np.empty((max(16, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def _is_gallery(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{HEADER_NAME}.npy" in archive.namelist()
    except OSError, zipfile.BadZipFile:
        return False
