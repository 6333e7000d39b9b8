"""Logistic regression with both classes weighted equally, for calibrating and fusing scores."""

import numpy as np

from kinlens.core.arrays import Booleans, Floats


def fit_balanced_logistic(
    columns: Floats, positive: Booleans, *, intercept: bool = True, ridge: float = 1.0
) -> tuple[Floats, float]:
    """Return the weights and the bias, whose output is a natural log likelihood ratio."""
    from sklearn.linear_model import LogisticRegression

    # Standardize, so that the ridge penalty applies equally to every column.
    scale = columns.std(0) if intercept else np.sqrt(np.square(columns).mean(0))
    scale = np.where(scale > 1e-9, scale, 1)
    regression = LogisticRegression(
        alpha=ridge, class_weight="balanced", fit_intercept=intercept, max_iter=500
    ).fit(columns / scale, positive)
    return regression.coef_[0] / scale, float(np.ravel(regression.intercept_)[0])
