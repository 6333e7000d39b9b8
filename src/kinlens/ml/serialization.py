"""Model files: a JSON tree and its arrays in one `.npz` archive, without pickle."""

import importlib
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from kinlens.errors import LimitError, ModelError, SettingError
from kinlens.io.files import PathLike, atomic_write

FORMAT_VERSION = 2  # version 1 lacks `Model.detector` and `Model.source_detector`
MAX_UNCOMPRESSED_BYTES = 4_000_000_000
# The class names that model files store, by the module that provides them. A file never names a
# module, so it cannot cause an arbitrary import, and it stays valid when a class moves.
STORED_NAMES = {
    "album.model": "AlbumTuning",
    "detection.age": "AgeCalibration",
    "eigenfaces.model": "EigenModel Eigenfaces Fisherfaces FaceLikeness UserBase",
    "features.all": "FangFeatures Hog Lbp LearnedCodes MeanColour OnnxDescriptor Pixels Sift "
    "ThreePatchLbp Views",
    "features.embedding": "Embedding",
    "features.signature": "SourceSignature",
    "kinship.identity": "IdentityModel",
    "kinship.model": "Model Calibration",
    "kinship.source": "SourceDetector",
    "scorers.all": "Bilinear ChromaDistance Cosine FaceSpaceDistance FeatureNeighbours Fusion "
    "KinshipHead MultiTask Nrml Reduction Relative",
    "scorers.mixture": "SubgroupMixture",
    "scorers.subgroups": "SubgroupModel",
    "skin.adapted": "FaceAdapted",
    "skin.colour": "SkinHistogram SkinMixture",
    "ml.classifier": "SmallClassifier",
    "skin.people": "PeopleTagger",
    "skin.screen": "Screen WordClassifier",
}
ESTIMATOR_CLASSES: dict[str, type] = {}  # by stored name; a class is added when it is defined


def get_stored_name(cls: type) -> str:
    """Return the name in model files. A prefix keeps user classes apart from kinlens's."""
    return cls.__name__ if cls.__module__.startswith("kinlens.") else f"own.{cls.__name__}"


def check_model_path(path: PathLike) -> None:
    """Check that a model can be saved at a path without overwriting another kind of file.

    Parameters
    ----------
    path : str or path-like
        A new file, an empty file or an existing model file.

    Raises
    ------
    SettingError
        If the parent directory is missing, or `path` holds anything but a model.
    """
    target = Path(path)
    if not target.parent.is_dir():
        raise SettingError(f"{path} cannot be written: its directory does not exist.")
    if target.is_dir() or (target.exists() and target.stat().st_size and not _is_model(target)):
        raise SettingError(f"{path} exists and is not a model. Choose another name.")


def save_estimator(estimator: object, path: PathLike) -> None:
    check_model_path(path)
    arrays: dict[str, Any] = {}
    header = json.dumps({"format": FORMAT_VERSION, "part": _encode_value(estimator, arrays)})
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, kinlens=np.frombuffer(header.encode(), "B"), **arrays)


def load_estimator(path: PathLike) -> object:
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_UNCOMPRESSED_BYTES:
                raise LimitError(f"{path} unpacks to over {MAX_UNCOMPRESSED_BYTES // 10**9} GB.")
            header = json.loads(arrays["kinlens"].tobytes())
            if header["format"] > FORMAT_VERSION:
                raise ModelError(f"{path} is from a later kinlens. Upgrade to open it.")
            return _decode_value(header["part"], arrays, path)
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror or error}.") from error
    except ModelError, LimitError, ImportError, MemoryError:
        raise
    except Exception as error:  # zipfile, NumPy, json and constructors each raise their own types
        raise ModelError(f"{path} is damaged, or is not a kinlens model file.") from error


def _is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "kinlens.npy" in archive.namelist()
    except OSError, zipfile.BadZipFile:
        return False


def _encode_value(value: Any, arrays: dict[str, Any]) -> Any:
    match value:
        case _ if (stored_name := get_stored_name(type(value))) in ESTIMATOR_CLASSES:
            fields = [stored_name, value.get_params(deep=False), value.get_fitted_state()]
            return {"part": _encode_value(fields, arrays)}
        case np.ndarray() if not value.dtype.hasobject:
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        case np.generic():
            return value.item()
        case dict():
            return {"dict": {str(key): _encode_value(item, arrays) for key, item in value.items()}}
        case tuple():
            return {"tuple": [_encode_value(item, arrays) for item in value]}
        case list():
            return [_encode_value(item, arrays) for item in value]
        case None | int() | float() | str():
            return value
    raise ModelError(f"Cannot serialize a {type(value).__name__}. Keep fitted state in arrays.")


def _decode_value(value: Any, arrays: Any, path: PathLike) -> Any:
    match value:
        case {"part": [stored_name, params, state]}:
            estimator = _find_class(stored_name, path)(**_decode_value(params, arrays, path))
            vars(estimator).update(_decode_value(state, arrays, path))
            return estimator
        case {"array": name}:
            return arrays[name]
        case {"dict": items}:
            return {key: _decode_value(item, arrays, path) for key, item in items.items()}
        case {"tuple": items}:
            return tuple(_decode_value(items, arrays, path))
        case list():
            return [_decode_value(item, arrays, path) for item in value]
    return value


def _find_class(name: str, path: PathLike) -> type:
    for module, names in STORED_NAMES.items():
        if name not in ESTIMATOR_CLASSES and name in names.split():
            importlib.import_module(f"kinlens.{module}")
    if name not in ESTIMATOR_CLASSES:
        name = name.removeprefix("own.")
        raise ModelError(f"{path} needs the class {name}. Define or import it before loading.")
    return ESTIMATOR_CLASSES[name]
