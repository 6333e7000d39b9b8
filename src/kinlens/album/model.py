"""The parameters fitted on held-out families, and the evidence for each candidate."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kinlens.album.ages import compute_age_ratios, predict_age_masses
from kinlens.album.pedigree import SECOND_DEGREE, THIRD_DEGREE, KinLinks
from kinlens.album.similarity import compute_similarity
from kinlens.core.arrays import Booleans, Floats, Integers, Vectors, sigmoid
from kinlens.features.base import compute_fusion_weights
from kinlens.inference.embedder import fuse_embeddings, get_attributes
from kinlens.inference.registry import WEIGHTS_DIRECTORY
from kinlens.kinship.model import load_bundled_model
from kinlens.ml.estimator import Estimator

# By degree: the calibration that applies, and the fraction of its log ratio that counts.
# Half-siblings, aunts and grandparents all share a quarter of their genes; cousins an eighth.
RELATIONS = ("parent", "sibling", "grandparent", "grandparent")
DEGREE_WEIGHTS = np.array([1, 1, 1, 0.5])
CLOSEST_WEIGHTS = np.array([1, 1, 0.5, 0.25])  # by degree: the relative fraction of shared genes
PHOTOGRAPHED_ODDS = 3.0  # someone who is in other photos is likelier to be in this one
OUTSIDER_PRIOR = 0.3  # the prior probability of someone outside the tree


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """One person's fused faces. With a leading axis on each field, those of several people."""

    embedding: Floats
    quality: Floats
    face_count: Floats

    @classmethod
    def from_array(cls, values: Floats) -> Template:
        return cls(values[..., :-2], values[..., -2], values[..., -1])

    def to_array(self) -> Floats:
        """Return one template in the layout that albums store."""
        return np.hstack([self.embedding, self.quality, self.face_count])


def compute_template(embeddings: Vectors, quality: Floats) -> Template:
    weights = compute_fusion_weights(quality)
    fused = fuse_embeddings(embeddings, weights)
    return Template(fused, weights @ quality / weights.sum(), np.array(len(embeddings), float))


@dataclass(frozen=True, slots=True, eq=False)
class Gallery:
    """The candidates, and the templates that give evidence about them."""

    templates: Template  # one for each photographed person
    template_indexes: Integers  # of each candidate's own template, or -1
    sexes: Integers  # of each candidate: 1 male, -1 female, 0 unknown
    links: KinLinks  # from candidates to the templates of their blood relatives

    def compute_redundancy(self) -> Floats:
        """Count each candidate's relatives after the first, weighted by degree and quality."""
        weights = DEGREE_WEIGHTS[self.links.degrees] * self.templates.quality[self.links.sources]
        return np.maximum(np.bincount(self.links.people, weights, len(self.sexes)) - 1.0, 0)


@dataclass(frozen=True, slots=True, eq=False)
class LogRatios:
    """Log10 likelihood ratios against an unrelated outsider."""

    total: Floats  # by candidate
    identity: Floats  # the term from their own photos
    by_link: Floats  # the term from each relative
    sex: Floats  # the term from the face's apparent sex


@dataclass(eq=False, kw_only=True)
class AlbumTuning(Estimator):
    together: float  # the cluster threshold: a mean similarity
    knots: Floats  # the similarities between which the evidence of identity is linear
    overlap: float  # the correlation of two relatives' evidence
    weights: Floats  # of the columns from `compute_features`
    reference_ages: Floats  # the distribution of `AGES` under which the ages are calibrated
    household_decay: float = 0.3  # the factor on a person's presence, for each household between
    background_fraction: float = 0.1  # of faces, and of photos, unrelated to any one household

    def predict_age_ratios(self, embeddings: Vectors) -> Floats:
        """Return each face's likelihood ratio for each cell of `AgeTable`."""
        return compute_age_ratios(predict_age_masses(embeddings) / self.reference_ages)

    def predict_log10_lr(self, embedding: Floats, quality: float, gallery: Gallery) -> LogRatios:
        features = self.compute_features(embedding, quality, gallery)
        weights = np.split(self.weights, np.cumsum([block.shape[1] for block in features[:-1]]))
        by_identity, by_sex, by_closest, by_link = map(np.matmul, features, weights, strict=True)
        by_link = by_link + by_closest
        by_kinship = np.bincount(gallery.links.people, by_link, len(by_identity))
        return LogRatios(by_identity + by_sex + by_kinship, by_identity, by_link, by_sex)

    def compute_features(self, embedding: Floats, quality: float, gallery: Gallery) -> list[Floats]:
        """Return identity and sex by candidate, then the closest relative and kinship by link."""
        templates, links = gallery.templates, gallery.links
        has_template = gallery.template_indexes >= 0
        indexes = gallery.template_indexes[has_template]
        similarity = compute_similarity(templates.embedding, embedding[None])[0]
        ramps = np.clip(similarity[:, None] - self.knots[:-1], 0, np.diff(self.knots))
        # More photos of a person raise their similarity to anyone, so they carry a penalty.
        penalty = 1 - templates.face_count[indexes] ** -0.5
        identity = np.zeros((len(has_template), ramps.shape[1] + 2))
        identity[has_template] = np.column_stack([ramps[indexes], -np.ones(len(indexes)), -penalty])
        joint_quality = np.sqrt(quality * templates.quality[:, None])
        identity[has_template] *= joint_quality[indexes]

        # A kinship ratio is bounded, but a near match is often a relative of the matched person.
        closest = (ramps[:, 1:3] * joint_quality)[links.sources]
        closest = closest * CLOSEST_WEIGHTS[links.degrees, None]
        order = np.argsort(-closest.sum(1), kind="stable")
        closest[np.delete(order, np.unique(links.people[order], return_index=True)[1])] = 0

        male_probability = sigmoid(get_attributes(embedding)[2])
        sex = quality * np.log10(1 + 0.9 * gallery.sexes * (2 * male_probability - 1))

        log10_lrs = _predict_kinship(embedding, quality, templates)[links.sources, links.degrees]
        # Relatives resemble each other: n correlated observations count for fewer than n.
        log10_lrs = log10_lrs / (1 + self.overlap * gallery.compute_redundancy()[links.people])
        # Beside a candidate's own photos, their relatives add little, and share one weight.
        column = np.minimum(links.degrees, SECOND_DEGREE)
        column[has_template[links.people]] = THIRD_DEGREE
        kinship = log10_lrs[:, None] * np.eye(4)[column]
        return [identity, (sex * ~has_template)[:, None], closest, kinship]


def _predict_kinship(embedding: Floats, quality: float, templates: Template) -> Floats:
    """Return the log10 ratio of each degree of kinship, with shape (templates, degrees)."""
    if not len(others := templates.embedding):
        return np.zeros((0, len(RELATIONS)))
    pairs = np.stack([np.broadcast_to(embedding, others.shape), others], 1)
    qualities = np.column_stack([np.full(len(others), quality), templates.quality])
    model = load_bundled_model()
    by_relation = {name: model.predict_log10_lr(pairs, qualities, name) for name in set(RELATIONS)}
    log10_lrs: Floats = np.column_stack([by_relation[name] for name in RELATIONS])
    return log10_lrs * DEGREE_WEIGHTS


def compute_prior_weights(has_template: Booleans) -> Floats:
    return np.where(has_template, PHOTOGRAPHED_ODDS, 1.0)


def compute_priors(has_template: Booleans, eligibility: Floats, outsider_prior: float) -> Floats:
    """The priors share 1 - `outsider_prior`: the best of many unrelated people scores as kin."""
    weights = eligibility * compute_prior_weights(has_template)
    priors: Floats = (1 - outsider_prior) * weights / max(float(weights.sum()), 1)
    return priors


@cache
def load_album_model() -> AlbumTuning:
    return AlbumTuning.load(WEIGHTS_DIRECTORY / "album.npz")


def get_cluster_threshold() -> float:
    return load_album_model().together
