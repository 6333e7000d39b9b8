"""Whether two embeddings show one person: the decision rule shared by all features."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kinlens.core.arrays import Booleans, Floats, Tuples
from kinlens.inference.embedder import get_attributes
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.kinship.model import Model
from kinlens.ml.estimator import Estimator
from kinlens.scorers.mixture import CHILD_LOCATION

SAME_PERSON_LOG10_LR = 1.0  # against a close relative: "moderate support"
CHILD_LOCATIONS = (
    -1.5,
    CHILD_LOCATION,
)  # 3 and 11 years: `infant_weight` is interpolated between them


@dataclass(eq=False, kw_only=True)
class IdentityModel(Estimator):
    against_stranger: Model
    against_relative: Model
    infant_weight: float = 1.0  # the fraction of a log ratio that holds for two infants

    def predict_log10_lrs(
        self, pairs: Tuples, quality: Floats, links: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return the ratios of one person against two strangers, and against close relatives."""
        weight = np.interp(compute_older_location(pairs), CHILD_LOCATIONS, (self.infant_weight, 1))
        stranger, relative = (
            weight * model.predict_log10_lr(pairs, quality, links=links)
            for model in (self.against_stranger, self.against_relative)
        )
        # Relatives are the harder alternative, so they never allow more support than strangers.
        return stranger, np.minimum(relative, np.maximum(stranger, 0))

    def is_same_person(self, pairs: Tuples, quality: Floats) -> Booleans:
        return np.asarray(self.predict_log10_lrs(pairs, quality)[1] >= SAME_PERSON_LOG10_LR)


def compute_older_location(pairs: Tuples) -> Floats:
    """Return the age location of each pair's older face."""
    location: Floats = get_attributes(pairs)[0].max(1)
    return location


@cache
def load_identity_model() -> IdentityModel:
    return IdentityModel.load(WEIGHTS_DIRECTORY / "identity.npz")
