"""Evidence in words and pictures, for a page that lays them out itself."""

from dataclasses import dataclass

from kinlens.core.arrays import Photo
from kinlens.io.images import encode_image
from kinlens.kinship.results import NOT_DNA, VERDICT_THRESHOLDS, Evidence, TrioEvidence
from kinlens.reports import kinship_text

PRIORS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    meaning: str
    ratio: str  # such as "12" or "1/3.5"
    among_alike: str | None  # the ratio against unrelated people who look alike anyway
    likeness: str | None  # which parent a trio's child takes after
    at_least_as_alike: dict[str, float] | None  # the fraction of "kin" and of "strangers"
    chances: tuple[tuple[float, float], ...]  # of kinship, before and after the photos
    strengths: tuple[tuple[int, str], ...] = VERDICT_THRESHOLDS
    disclaimer: str = NOT_DNA


def explain(evidence: Evidence) -> Explanation:
    """Describe evidence in sentences and numbers, for a custom user interface.

    Parameters
    ----------
    evidence : Evidence
        A result of `compare`, `verify` or `trio`.

    Returns
    -------
    Explanation
        The sentences `meaning`, `among_alike`, `likeness` and `disclaimer`; the formatted `ratio`;
        `at_least_as_alike`, the fractions of kin and of strangers that score as high; `chances`,
        pairs of prior and posterior probability; and `strengths`, the verbal scale.
    """
    population, resemblance = evidence.population, None
    if isinstance(evidence, TrioEvidence):
        resemblance = kinship_text.format_parent_resemblance(evidence)
    tails = population.compute_tail_fractions(evidence.log10_lr) if population else None
    return Explanation(
        meaning=kinship_text.format_meaning(evidence),
        ratio=kinship_text.format_ratio(evidence.log10_lr),
        among_alike=kinship_text.format_second_ratio(evidence),
        likeness=resemblance,
        at_least_as_alike=tails,
        chances=tuple((prior, evidence.probability(prior)) for prior in PRIORS),
    )


def jpeg_bytes(pixels: Photo) -> bytes:
    """Encode an image as JPEG, at quality 85.

    Parameters
    ----------
    pixels : (height, width, 3) ndarray of uint8
        RGB pixels.

    Returns
    -------
    bytes
        The content of a JPEG file.
    """
    return encode_image(pixels)
