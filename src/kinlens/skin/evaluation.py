"""Cross-validation of skin models and standard classifiers on the same held-out pixels."""

import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import cv2
import numpy as np

from kinlens.core.arrays import Booleans, Floats, Photo
from kinlens.ml.logistic import fit_balanced_logistic
from kinlens.ml.metrics import Confusion, Roc
from kinlens.skin.colour import ColourCounts, SkinHistogram, SkinMixture, SkinModel, get_bin_centres
from kinlens.skin.results import SkinScore

FOLD_COUNT, MAX_BINS = 5, 128
LEVELS = np.arange(-2000, 2001) / 50  # quantized log ratios, relative to the threshold
MAX_LIGHTNESS = {"dark (L* under 50)": 50, "middle (50 to 65)": 65, "light (65 and over)": 101}


class RocAccumulator:
    """A histogram of log ratios per class, which determines the ROC curve."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold
        self.counts = np.zeros((2, len(LEVELS)))
        self.recalls_by_lightness: dict[str, list[float]] = {group: [] for group in MAX_LIGHTNESS}
        self.seconds: list[float] = []

    def _quantize_ratios(self, ratios: Floats) -> Any:
        steps = np.floor((ratios.ravel() - self.threshold) * 50)
        return (steps.clip(-2000, 2000) + 2000).astype(int)

    def add_table(self, ratios: Floats, pixels: ColourCounts) -> None:
        if len(ratios) > MAX_BINS:
            ratios = ratios[::2, ::2, ::2]
        levels, counts = self._quantize_ratios(ratios), pixels.pool_bins(len(ratios))
        self.counts += [np.bincount(levels, weights, len(LEVELS)) for weights in counts]

    def add_photo(self, predict: Callable[[Photo], Floats], photo: Photo, mask: Booleans) -> None:
        start = time.perf_counter()
        ratios = predict(photo)
        self.seconds.append(time.perf_counter() - start)
        indices = self._quantize_ratios(ratios) + mask.ravel() * len(LEVELS)
        self.counts += np.bincount(indices, minlength=self.counts.size).reshape(2, -1)
        if mask.any():
            # The median over the photo's skin: a single pixel's lightness is mostly shading.
            lightness = np.median(cv2.cvtColor(photo[mask][None], cv2.COLOR_RGB2Lab)[..., 0]) / 2.55
            group = next(name for name, limit in MAX_LIGHTNESS.items() if lightness < limit)
            self.recalls_by_lightness[group].append(float(np.mean(ratios[mask] >= self.threshold)))

    def compute_score(self, name: str) -> SkinScore:
        non_skin, skin = self.counts
        roc, is_positive = Roc.from_counts(LEVELS, skin, non_skin), LEVELS >= 0
        sums = [self.counts[::-1, levels].sum(1) for levels in (is_positive, ~is_positive)]
        confusion = Confusion(*map(int, np.concatenate(sums)))
        return SkinScore(
            model=name,
            auc=roc.auc,
            eer=roc.equal_error_rate,
            f1=confusion.f1,
            best_f1=float(roc.f1.max()),
            confusion=confusion,
            milliseconds=1000 * float(np.mean(self.seconds)) if self.seconds else None,
            detection_by_lightness={
                f"{group}, {len(recalls)} photos": float(np.mean(recalls))
                for group, recalls in self.recalls_by_lightness.items()
                if recalls
            },
            roc=roc,
        )


def merge_folds(folds: Iterable[ColourCounts]) -> ColourCounts:
    """Sum the counts of `folds`. Raise DataError if a class is empty."""
    merged = ColourCounts(MAX_BINS)
    for fold in folds:
        merged.counts += fold.counts
    return merged.check_classes()


def fit_skin_models(pixels: ColourCounts) -> dict[str, SkinModel]:
    models: dict[str, SkinModel] = {}
    for bins in (8, 16, 32, 64, 128):
        models[f"histogram, {bins} bins"] = SkinHistogram(bins=bins).fit(pixels)
    return models | {"mixture, 16 components": SkinMixture().fit(pixels)}


def fit_classifier_tables(train: ColourCounts, test: ColourCounts) -> dict[str, Floats]:
    """Fit each classifier to a balanced sample, and tabulate its log odds for `test`'s colours."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels
    from sklearn.linear_model import LogisticRegression
    from sklearn.mixture import GaussianMixture
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    samples = np.stack([train.sample_colours(is_skin, 1500) for is_skin in (False, True)], 1)
    is_occupied = test.pool_bins(32).any(0)
    X, grid = ((rgb - 128) / 32 for rgb in (samples.reshape(-1, 3), get_bin_centres(32)))
    y, grid = np.arange(len(X)) % 2, grid[is_occupied]
    network = MLPClassifier((24,), solver="lbfgs", alpha=0.1, max_iter=150, random_state=0)
    weak_learner = DecisionTreeClassifier(max_depth=3)
    classifiers = {
        "linear": LinearDiscriminantAnalysis(),
        "logistic": LogisticRegression(),
        "tree": DecisionTreeClassifier(min_samples_leaf=20, random_state=0),
        "neural network": network,
        "SVM": SVC(gamma=1.0),
        "Gaussian process": GaussianProcessClassifier(9 * kernels.RBF(1.0), optimizer=None),
        "AdaBoost": AdaBoostClassifier(weak_learner, n_estimators=40, random_state=0),
    }
    max_samples = {"SVM": 2000, "Gaussian process": 500}  # their fit time is superlinear
    non_skin, skin = (GaussianMixture(4, random_state=0).fit(X[y == label]) for label in (0, 1))
    log_odds = {"Gaussian mixture": skin.score_samples(grid) - non_skin.score_samples(grid)}
    for name, classifier in classifiers.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(X[: max_samples.get(name)], y[: max_samples.get(name)])
        if name in ("SVM", "AdaBoost"):  # Platt scaling converts their margins to log odds
            (slope,), bias = fit_balanced_logistic(classifier.decision_function(X)[:, None], y == 1)
            log_odds[name] = slope * classifier.decision_function(grid) + bias
        else:
            probabilities = classifier.predict_proba(grid).clip(1e-6)
            log_odds[name] = np.log(probabilities[:, 1] / probabilities[:, 0])
    tables = np.zeros((len(log_odds), len(is_occupied)))
    tables[:, is_occupied] = list(log_odds.values())
    return dict(zip(log_odds, tables.reshape(-1, 32, 32, 32), strict=True))
