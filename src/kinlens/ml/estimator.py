"""The base class of everything that has parameters or fitted state.

It follows scikit-learn's estimator contract but does not inherit from it: importing scikit-learn
takes several times as long as a whole `kinlens compare`.
"""

import inspect
import math
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeAliasType, Union, get_args, get_origin

from kinlens.errors import ModelError, SettingError
from kinlens.io.files import PathLike
from kinlens.ml import serialization


class Estimator:
    """Parameters are the constructor's arguments; fitted attributes end in an underscore."""

    def __init_subclass__(cls) -> None:
        serialization.ESTIMATOR_CLASSES[serialization.get_stored_name(cls)] = cls

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor parameters.

        Parameters
        ----------
        deep : bool
            Also return those of nested estimators, as ``outer__inner``.

        Returns
        -------
        dict
            Values by parameter name.
        """
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        for name, value in list(params.items()):
            if deep and isinstance(value, Estimator):
                params |= {f"{name}__{key}": item for key, item in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set constructor parameters, validated against their declared types.

        Parameters
        ----------
        **params
            Values by name. Integers must be positive, and floats finite and non-negative.

        Returns
        -------
        self

        Raises
        ------
        SettingError
            If a name is unknown or a value is invalid.
        """
        for path, value in params.items():
            if path not in (known := self.get_params()):
                names = ", ".join(known) or "none"
                raise SettingError(f"{type(self).__name__} has no `{path}`. Parameters: {names}.")
            name, _, nested_path = path.partition("__")
            if nested_path:
                getattr(self, name).set_params(**{nested_path: value})
            else:
                _check_param(inspect.signature(type(self)).parameters[name], value)
                setattr(self, name, value)
        return self

    def clone(self) -> Self:
        """Return an unfitted estimator with the same parameters."""
        params = self.get_params(deep=False)
        nested = {k: value.clone() for k, value in params.items() if isinstance(value, Estimator)}
        return type(self)(**params | nested)

    def __sklearn_clone__(self) -> Self:
        return self.clone()  # the default would also reset parameters that must stay fitted

    def get_fitted_state(self) -> dict[str, Any]:
        """Return the attributes that end in an underscore, by name; empty before `fit`."""
        return {k: v for k, v in vars(self).items() if k.endswith("_") and not k.startswith("_")}

    def check_fitted(self) -> None:
        """Raise `ModelError` if the estimator has no fitted state."""
        if not self.get_fitted_state():
            raise ModelError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")

    def save(self, path: PathLike) -> None:
        """Write the parameters and the fitted state to a model file, atomically.

        Parameters
        ----------
        path : str or path-like
            The output file. It must pass `check_model_path`.
        """
        serialization.save_estimator(self, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file. No code from the file is executed.

        Parameters
        ----------
        path : str or path-like
            A file written by `save`.

        Returns
        -------
        Estimator
            An instance of this class.

        Raises
        ------
        ModelError
            If the file is unreadable, damaged, of a later format, or holds another class.
        """
        if not isinstance(loaded := serialization.load_estimator(path), cls):
            raise ModelError(f"{path} holds a {type(loaded).__name__}, not a {cls.__name__}.")
        return loaded


def _check_param(parameter: inspect.Parameter, value: Any) -> None:
    """Validate against the annotation or, where there is none, the type of the default."""
    name, declared, default = parameter.name, parameter.annotation, parameter.default
    if declared is parameter.empty or isinstance(declared, str):
        declared = type(default) if isinstance(default, int | float | str) else object
    is_union = get_origin(declared) is Union
    checks = [_match_type(value, t) for t in (get_args(declared) if is_union else [declared])]
    if value is not default and not any(matches for matches, _ in checks):
        expected = " or ".join(description for _, description in checks)
        raise SettingError(f"{name} must be {expected}, got {value!r}.")


def _match_type(value: Any, declared: Any) -> tuple[bool, str]:
    """Return whether `value` is valid for a declared type, and a description of valid values."""
    declared = declared.__value__ if isinstance(declared, TypeAliasType) else declared
    if declared is int:
        return isinstance(value, Integral) and int(value) >= 1, "a positive integer"
    if declared is float:
        return isinstance(value, Real) and 0 <= float(value) < math.inf, "a finite number >= 0"
    if get_origin(declared) is Literal:
        return value in get_args(declared), f"one of {', '.join(map(str, get_args(declared)))}"
    if isinstance(declared, type) and declared is not Any:
        return isinstance(value, declared), declared.__name__.removesuffix("Type")
    return True, ""
