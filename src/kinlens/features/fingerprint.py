"""The cache key of a user's describer, which changes with its code and its parameters."""

import inspect
import os
from contextlib import suppress
from pathlib import Path

from kinlens.ml.estimator import Estimator


def compute_fingerprint(describer: Estimator) -> str | None:
    """Return None if a parameter cannot be hashed, since a stale key would give wrong vectors."""
    import joblib

    classes = [cls for cls in type(describer).__mro__[:-1] if not is_built_in(cls)]
    members: list[object] = [(cls.__module__, cls.__qualname__) for cls in classes]
    for name, member in (item for cls in classes for item in vars(cls).items()):
        if inspect.isfunction(member):
            with suppress(OSError):  # generated or interactive code has no source
                members.append(inspect.getsource(member))
        elif isinstance(member, int | float | str | Path) and not name.startswith("__"):
            members.append((name, member, _get_file_stamp(member)))
    try:
        params = describer.get_params(deep=False)
        return str(joblib.hash([members, params, list(map(_get_file_stamp, params.values()))]))
    except Exception:  # a parameter's own type decides what is raised
        return None


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("kinlens.")


def _get_file_stamp(value: object) -> tuple[int, int] | None:
    """Return the size and modification time of a file that `value` names, such as a checkpoint."""
    if not isinstance(value, str | Path) or not os.path.isfile(value):  # noqa: PTH113 - never raises
        return None
    status = Path(value).stat()
    return status.st_size, status.st_mtime_ns
