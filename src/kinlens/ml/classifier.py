"""A small neural network or decision tree, fitted by scikit-learn and stored as plain arrays."""

import warnings
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Vectors, sigmoid
from kinlens.errors import check_choice
from kinlens.ml.estimator import Estimator

type ClassifierKind = Literal["network", "tree"]

CLASSIFIER_KINDS: tuple[ClassifierKind, ...] = ("network", "tree")


@dataclass(eq=False)
class SmallClassifier(Estimator):
    kind: ClassifierKind = "network"

    def fit(self, rows: Vectors, labels: Booleans) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier
        from sklearn.tree import DecisionTreeClassifier

        check_choice("classifier", self.kind, CLASSIFIER_KINDS)
        self.mean_, self.spread_ = rows.mean(0), np.where(rows.std(0) > 1e-9, rows.std(0), np.inf)
        scaled = (rows - self.mean_) / self.spread_
        weights = np.where(labels, 0.5 / labels.mean(), 0.5 / (~labels).mean())
        if self.kind == "tree":
            leaf_size = max(2, len(rows) // 60)
            tree = DecisionTreeClassifier(max_depth=5, min_samples_leaf=leaf_size, random_state=0)
            nodes = tree.fit(scaled, labels, sample_weight=weights).tree_
            self.children_ = np.column_stack([nodes.children_left, nodes.children_right])
            self.feature_, self.cut_ = nodes.feature.copy(), nodes.threshold.copy()
            self.chance_: Floats = nodes.value[:, 0, 1].copy()
        else:
            network = MLPClassifier((8,), "tanh", solver="lbfgs", max_iter=300, random_state=0)
            network.set_params(alpha=0.5 + len(rows) / 500)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                network.fit(scaled, labels, sample_weight=weights)
            self.weights_, self.biases_ = network.coefs_, network.intercepts_
        return self

    def predict_probabilities(self, rows: Vectors) -> Floats:
        scaled = (rows - self.mean_) / self.spread_
        if self.kind == "network":
            hidden = np.tanh(scaled @ self.weights_[0] + self.biases_[0])
            return sigmoid(hidden @ self.weights_[1] + self.biases_[1])[:, 0]
        nodes = np.zeros(len(rows), int)
        for _ in self.chance_:  # the node count bounds the depth
            is_right = scaled[np.arange(len(rows)), self.feature_[nodes].clip(0)] > self.cut_[nodes]
            children = self.children_[nodes, is_right.astype(int)]
            nodes = np.where(children < 0, nodes, children)
        probabilities: Floats = self.chance_[nodes]
        return probabilities
