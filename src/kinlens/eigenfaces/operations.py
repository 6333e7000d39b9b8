"""The public functions of the eigenfaces lab and of each of its steps."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from pathlib import Path

from kinlens.core.arrays import Photo
from kinlens.core.parallel import Progress
from kinlens.detection.context import get_networks
from kinlens.eigenfaces import results
from kinlens.eigenfaces.basis import Eigenfaces, convert_to_pixels
from kinlens.eigenfaces.faceset import (
    FaceSet,
    Shape,
    Split,
    read_face,
    read_face_set,
    read_faces,
    read_split,
)
from kinlens.eigenfaces.lab import LabSettings, run_lab
from kinlens.eigenfaces.model import EigenModel
from kinlens.eigenfaces.recognition import UserBase
from kinlens.errors import DataError, LimitError, SettingError
from kinlens.io.files import PathLike
from kinlens.io.images import Source, get_source_name

type ModelSource = EigenModel | PathLike
type UserSource = UserBase | PathLike
type FaceSetSource = FaceSet | PathLike

MAX_SPLITS, MAX_K_VALUES = 1000, 200


def load_eigen_model(model: ModelSource) -> EigenModel:
    """Load a model once, for use in many calls.

    Parameters
    ----------
    model : EigenModel or path
        A model is returned unchanged.

    Returns
    -------
    EigenModel

    Raises
    ------
    ModelError
        If the file is unreadable or holds another kind of model.
    """
    return model if isinstance(model, EigenModel) else EigenModel.load(model)


def _load_users(users: UserSource) -> UserBase:
    return users if isinstance(users, UserBase) else UserBase.load(users)


def _load_faces(data: FaceSetSource) -> FaceSet:
    return data if isinstance(data, FaceSet) else read_faces(data)


def _load_patches(
    data: FaceSetSource | None, shape: Shape, progress: Progress | None, *, aligned: bool
) -> FaceSet | None:
    if isinstance(data, FaceSet):
        return data.resize_faces(shape)
    networks = get_networks() if aligned else None
    return None if data is None else read_face_set(Path(data), shape, networks, progress)


def _check_k_values(k_values: Sequence[int]) -> list[int]:
    if len(k_values) > MAX_K_VALUES:
        raise LimitError(
            f"k_values must have at most {MAX_K_VALUES} values, got {len(k_values):,}.", "k_values"
        )
    if not len(k_values) or not all(isinstance(k, Integral) and int(k) >= 1 for k in k_values):
        raise SettingError(f"k_values must be integers of 1 or more, got {k_values}.", "k_values")
    return list(map(int, k_values))


def _summarize_fit[T](
    product: T,
    faces: FaceSet,
    space: Eigenfaces,
    thresholds: dict[str, results.Threshold],
    probe_errors: tuple[str, ...] = (),
) -> results.FitSummary[T]:
    return results.FitSummary(
        faces=len(faces),
        people=len(set(faces.people)),
        size=(space.shape_[1], space.shape_[0]),
        components=len(space.axes_),
        variance_kept=space.variance_kept_,
        thresholds=thresholds,
        left_out=faces.left_out + probe_errors,
        product=product,
    )


def eigen_lab(
    data: FaceSetSource,
    *,
    probes: FaceSetSource | None = None,
    split: PathLike | None = None,
    components: int | None = None,
    k_values: Sequence[int] | None = None,
    non_faces: FaceSetSource | None = None,
    outside_faces: FaceSetSource | None = None,
    splits: int = 1,
    seed: int = 0,
    progress: Progress | None = None,
) -> results.EigenLab:
    """Run every experiment of the lab. By default, 30% of each person's faces are the test set.

    Parameters
    ----------
    data : FaceSet or path
        A path as for `read_faces`.
    probes : FaceSet or path, optional
        The test faces; all of `data` is then the training set.
    split : path, optional
        A MATLAB file with the 1-based indices ``trainIdx`` and ``testIdx``.
    components : int, optional
        The number of eigenfaces. By default 20, or as many as the faces allow.
    k_values : sequence of int, optional
        At most 200 values of K for the accuracy curves and the face-or-not reconstructions.
    non_faces, outside_faces : FaceSet or path, optional
        Patches without a face, and faces of people who are not in `data`, for the face-or-not
        experiment. By default, samples that scikit-image installs.
    splits : int
        The number of random splits to average the accuracies over, at most 1000.
    seed : int
        The seed of the first random split.
    progress : callable, optional
        Called with the stage's name, the completed count and the total count.

    Returns
    -------
    EigenLab

    Raises
    ------
    DataError
        If no person has both a training face and a test face.
    """
    if splits < 1:
        raise SettingError(f"splits must be at least 1, got {splits}.", "splits")
    if (probes is not None) + (split is not None) + (splits > 1) > 1:
        raise SettingError("probes, split and splits are mutually exclusive.")
    if splits > MAX_SPLITS:
        raise LimitError(f"splits must be at most {MAX_SPLITS:,}, got {splits:,}.", "splits")
    k_values = None if k_values is None else _check_k_values(k_values)
    faces = _load_faces(data)
    shape = faces.faces.shape[1:]
    settings = LabSettings(
        components=components,
        k_values=k_values,
        non_faces=_load_patches(non_faces, shape, progress, aligned=False),
        outside_faces=_load_patches(outside_faces, shape, progress, aligned=faces.aligned),
    )
    pairs: Iterable[Split]
    if probes is not None:
        test = _load_faces(probes).resize_faces(shape)
        pairs, protocol = [(faces, test)], "given probes"
    elif split is not None:
        pairs, protocol = [read_split(faces, Path(split))], "a given split"
    else:
        pairs = map(faces.split, range(seed, seed + splits))
        protocol = "one 7/3 split" if splits == 1 else f"the mean of {splits} 7/3 splits"
    return run_lab(iter(pairs), splits, settings, protocol, progress)


def train_eigenfaces(
    data: FaceSetSource, space: Eigenfaces | None = None, *, seed: int = 0
) -> results.FitSummary[EigenModel]:
    """Fit a face space, and calibrate its thresholds.

    Parameters
    ----------
    data : FaceSet or path
        A path as for `read_faces`.
    space : Eigenfaces or Fisherfaces, optional
        A clone of it is fitted. By default, ``Eigenfaces()``.
    seed : int
        The seed of the calibration split.

    Returns
    -------
    FitSummary
        Its `product` is the `EigenModel`.
    """
    faces = _load_faces(data)
    model = EigenModel(space=(space or Eigenfaces()).clone(), aligned=faces.aligned).fit(faces)
    return _summarize_fit(model, faces, model.space, model.calibrate_thresholds(faces, seed))


def project_face(photo: Source, model: ModelSource) -> results.Projection:
    """Project a face onto the eigenfaces, and reconstruct it.

    Parameters
    ----------
    photo : path, bytes, ndarray or PIL.Image.Image
    model : EigenModel or path

    Returns
    -------
    Projection
    """
    model = load_eigen_model(model)
    coefficients = model.space.transform(face := model.read_face(photo, get_networks()))
    return results.Projection(
        photo=get_source_name(photo),
        mse=float(model.space.errors(face)[0]),
        coefficients=tuple(coefficients[0].tolist()),
        original=face[0],
        reconstruction=convert_to_pixels(model.space.inverse_transform(coefficients)[0]),
    )


def morph_faces(first: Source, second: Source, model: ModelSource, share: float = 0.5) -> Photo:
    """Interpolate between two faces in face space.

    Parameters
    ----------
    first, second : path, bytes, ndarray or PIL.Image.Image
    model : EigenModel or path
    share : float
        The weight of `second`. A value outside 0 to 1 extrapolates.

    Returns
    -------
    ndarray of uint8
        In the model's face shape.
    """
    if not abs(share) <= 1000:
        raise SettingError(f"share must be between -1000 and 1000, got {share}.", "share")
    networks, fitted = get_networks(), load_eigen_model(model)
    start, end = (fitted.space.transform(fitted.read_face(p, networks)) for p in (first, second))
    return convert_to_pixels(fitted.space.inverse_transform(start + share * (end - start))[0])


def is_face(
    photo: Source, model: ModelSource, *, max_mse: float | None = None
) -> results.FaceCheck:
    """Classify a whole image as a face or a non-face.

    Parameters
    ----------
    photo : path, bytes, ndarray or PIL.Image.Image
    model : EigenModel or path
    max_mse : float, optional
        The maximum reconstruction error of a face, in squared grey levels. By default, the
        model's discriminant and its threshold decide.

    Returns
    -------
    FaceCheck
    """
    model, name = load_eigen_model(model), get_source_name(photo)
    mse = float(model.space.errors(face := read_face(photo, model.space.shape_)[None])[0])
    cost = -float(model.likeness_.score_faces(face)[0]) if max_mse is None else mse
    limit = model.thresholds_["face or not"] if max_mse is None else max_mse
    return results.FaceCheck(photo=name, is_face=cost <= limit, mse=mse, cost=cost, threshold=limit)


def enroll(
    data: FaceSetSource, model: ModelSource, *, probes: FaceSetSource | None = None
) -> results.FitSummary[UserBase]:
    """Create a user base.

    Parameters
    ----------
    data : FaceSet or path
        The users' faces. A path as for `read_faces`.
    model : EigenModel or path
    probes : FaceSet or path, optional
        Other photos of the users, which set the verification threshold.

    Returns
    -------
    FitSummary
        Its `product` is the `UserBase`.

    Raises
    ------
    DataError
        If `probes` gives no genuine claim or no impostor claim.
    """
    networks, model = get_networks(), load_eigen_model(model)
    faces, space = model.load_faces(data, networks), model.space
    users = UserBase().fit(space, faces.faces, faces.people)
    if probes is None:
        return _summarize_fit(users, faces, space, {})
    probes = model.load_faces(probes, networks)
    threshold = users.find_threshold(users.compute_distances(space, probes.faces), probes.people)
    if threshold is None:
        raise DataError("A threshold needs two users or more, and probes that have their names.")
    users.max_mse_ = threshold.value
    return _summarize_fit(users, faces, space, {"verification": threshold}, probes.left_out)


def _get_user_index(name: str, users: UserBase) -> int:
    if name not in (names := users.names_.tolist()):
        suggestions = ", ".join(get_close_matches(name, names, 3, 0))
        raise SettingError(f"Nobody is enrolled as `{name}`. The nearest are: {suggestions}.")
    return int(names.index(name))


def recognize_face(
    photo: Source, users: UserSource, model: ModelSource, *, top: int = 5, truth: str | None = None
) -> results.Recognition:
    """Rank the enrolled users by their distance to a face.

    Parameters
    ----------
    photo : path, bytes, ndarray or PIL.Image.Image
    users : UserBase or path
    model : EigenModel or path
        The model that `users` was enrolled with.
    top : int
        The number of matches.
    truth : str, optional
        An enrolled name, whose rank is reported.

    Returns
    -------
    Recognition
    """
    model, users = load_eigen_model(model), _load_users(users)
    if top < 1:
        raise SettingError(f"top must be at least 1, got {top}.", "top")
    if truth is not None:
        _get_user_index(truth, users)
    distances = users.compute_distances(model.space, model.read_face(photo, get_networks()))
    return users.rank_users(distances[0], get_source_name(photo), top, truth)


def verify_face(
    photo: Source, name: str, users: UserSource, model: ModelSource, *, max_mse: float | None = None
) -> results.Verification:
    """Accept or reject a face as the named user.

    Parameters
    ----------
    photo : path, bytes, ndarray or PIL.Image.Image
    name : str
        The claimed user.
    users : UserBase or path
    model : EigenModel or path
        The model that `users` was enrolled with.
    max_mse : float, optional
        The maximum accepted distance. By default the user base's threshold, or else the model's.

    Returns
    -------
    Verification

    Raises
    ------
    SettingError
        If `name` is not enrolled, or there is no threshold.
    """
    model, users = load_eigen_model(model), _load_users(users)
    distances = users.compute_distances(model.space, model.read_face(photo, get_networks()))
    mse = float(distances[0, _get_user_index(name, users)])
    candidates = (max_mse, users.max_mse_, model.thresholds_.get("verification"))
    if (limit := next((value for value in candidates if value is not None), None)) is None:
        raise SettingError(
            "The model had too few photos per person to calibrate a threshold. "
            "Enrol with probes, or set max_mse.",
            parameter="max_mse",
        )
    return results.Verification(
        photo=get_source_name(photo), name=name, accepted=mse <= limit, mse=mse, threshold=limit
    )
