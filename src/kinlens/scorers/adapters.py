"""A plain function or a scikit-learn classifier as a scorer. Neither can be saved in a model."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from kinlens.core.arrays import Floats, Tuples, Vectors
from kinlens.errors import ModelError, SettingError
from kinlens.ml.serialization import ESTIMATOR_CLASSES
from kinlens.scorers.base import Examples, Scorer


class Classifier(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...


type ScorerSource = Scorer | Classifier | Callable[..., Any]


def get_display_name(source: object) -> str:
    return str(getattr(source, "__name__", type(source).__name__)).strip("<>")


def adapt_scorer(source: object) -> Scorer:
    if isinstance(source, Scorer):
        return source
    if isinstance(source, type):
        raise SettingError(
            f"scorer must be an instance, got the class {source.__name__}.", "scorer"
        )
    if hasattr(source, "fit") and hasattr(source, "get_params"):
        return ClassifierScorer(source)
    if callable(source):
        return FunctionScorer(source)
    expected = "a Scorer, a scikit-learn classifier or a function"
    raise SettingError(f"scorer must be {expected}, got {type(source).__name__}.", "scorer")


@dataclass(eq=False)
class FunctionScorer(Scorer):
    """Scores each pair by ``function(child, parent)``, of two (d,) vectors."""

    function: Callable[..., Any]
    learns: ClassVar[bool] = False

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.function).bind("child", "parent")
        except ValueError:
            pass  # a compiled function may have no signature
        except TypeError as error:
            name = get_display_name(self.function)
            raise SettingError(f"{name} must take two vectors, child and parent.") from error

    def learn(self, examples: Examples) -> None:
        """Do nothing: this scorer has no fitted state."""

    def score_pairs(self, pairs: Tuples) -> Floats:
        scores = np.array([self.function(child, parent) for child, parent in pairs], float)
        if scores.size != len(pairs) or not np.isfinite(scores).all():
            name = get_display_name(self.function)
            raise ModelError(f"{name} must return one finite number for two (d,) vectors.")
        return scores.ravel()


@dataclass(eq=False)
class ClassifierScorer(Scorer):
    """Fits a clone of `classifier` to each pair's absolute difference and product."""

    classifier: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.classifier.get_params()) if deep else {"classifier": self.classifier}

    def set_params(self, **params: Any) -> Self:
        from sklearn.base import clone

        self.classifier = clone(self.classifier).set_params(**params)
        return self

    def learn(self, examples: Examples) -> None:
        from sklearn.base import clone

        features = _combine_pairs(examples.tuples)
        try:
            self.classifier_ = clone(self.classifier).fit(features, examples.kin.astype(int))
        except ValueError as error:
            name = get_display_name(self.classifier)
            raise ModelError(f"{name} cannot be fitted: {error}") from error

    def score_pairs(self, pairs: Tuples) -> Floats:
        from scipy.special import logit

        features = _combine_pairs(pairs)
        if hasattr(self.classifier_, "decision_function"):
            return np.asarray(self.classifier_.decision_function(features), float)
        if hasattr(self.classifier_, "predict_proba"):
            # Trees and neighbours give exactly 0 and 1, whose log odds are infinite.
            return np.asarray(logit(0.001 + 0.998 * self.classifier_.predict_proba(features)[:, 1]))
        return np.asarray(self.classifier_.predict(features), float)


# A model file holds no code, so it can never name these classes.
del ESTIMATOR_CLASSES[FunctionScorer.__name__], ESTIMATOR_CLASSES[ClassifierScorer.__name__]


def _combine_pairs(pairs: Tuples) -> Vectors:
    return np.hstack([np.abs(pairs[:, 0] - pairs[:, 1]), pairs[:, 0] * pairs[:, 1]])
