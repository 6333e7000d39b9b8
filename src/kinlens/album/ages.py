"""The evidence of a face's age, against the age that each person had at each possible date."""

import datetime
import math
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from kinlens.album.births import Births
from kinlens.core.arrays import Floats, Integers, Vectors, sigmoid
from kinlens.detection.age import QUANTILE_LOGITS, encode_age, load_age_calibration
from kinlens.errors import SettingError

type AgeRange = float | tuple[float, float] | str

MAX_AGE, AGE_STEP = 115, 0.5  # years
AGE_EDGES = np.arange(0, MAX_AGE + 1 + AGE_STEP, AGE_STEP)
AGES = AGE_EDGES[1:] - AGE_STEP / 2
SURVIVAL = sigmoid((78 - AGES) / 7)  # of someone without a date of death
OUTSIDER_AGES = SURVIVAL / SURVIVAL.sum()
AGE_OUTLIER_RATE = 0.01  # a wrong date in the tree or on the photo
USER_AGE_SCALE = 0.03  # of the encoded age: the softness of the bounds of a user's range
MEAN_AGES = np.arange(-60, 180, AGE_STEP) + AGE_STEP / 2
DEVIATIONS = 0.3 * 2 ** np.arange(0, 7.5, 0.5)  # of a birth date, in years
FIRST_PORTRAIT_YEAR = 1839
COPY_PROBABILITY = 0.1  # that a camera's photo is of an old print
MIN_ALIVE_PROBABILITY = 1e-6
AGE_PATTERN = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:(?:-|–|to)\s*(\d+(?:\.\d+)?)\s*)?")


def parse_age(age: AgeRange) -> tuple[float, float]:
    """Return the bounds of `5`, `(3, 8)` or `"3-8"`."""
    bounds: object = age if isinstance(age, tuple | list) else (age, age)
    if isinstance(age, str) and (match := AGE_PATTERN.fullmatch(age)):
        bounds = float(match[1]), float(match[2] or match[1])
    match bounds:
        case (int() | float() as low, int() | float() as high) if 0 <= low <= high <= MAX_AGE:
            return float(low), float(high)
    expected = f"years from 0 to {MAX_AGE}, such as 5 or the ascending range 3-8"
    raise SettingError(f"age must be {expected}, got {age!r}.", "age")


def predict_age_masses(embeddings: Vectors) -> Floats:
    """Return each face's calibrated probability of each of `AGES`."""
    _, location, high = encode_age(load_age_calibration().predict_quantiles(embeddings)).T
    scale = np.maximum(high - location, 0.05) / QUANTILE_LOGITS[-1]
    cumulative = sigmoid((encode_age(AGE_EDGES[1:]) - location[:, None]) / scale[:, None])
    masses: Floats = np.diff(cumulative, prepend=0)
    return masses


def compute_age_ratios(likelihoods: Floats) -> Floats:
    """From likelihoods of `AGES` to ratios against an outsider, for each cell of `AgeTable`."""
    ratios: Floats = likelihoods / (likelihoods @ OUTSIDER_AGES)[..., None]
    by_cell = (1 - AGE_OUTLIER_RATE) * ratios @ _compute_kernels()[0].T + AGE_OUTLIER_RATE
    return np.concatenate([by_cell, np.ones_like(by_cell[..., :1])], -1)  # 1 for an unknown age


def compute_range_ratios(low: float, high: float) -> Floats:
    """Return the ratios of a user's estimate. Someone aged 8 is between 8 and 9 years old."""
    bounds = encode_age(np.array([[low], [high + 1]]))
    above_low, above_high = sigmoid((encode_age(AGES) - bounds) / USER_AGE_SCALE)
    return compute_age_ratios(above_low - above_high)


def compute_date_prior(
    earliest: float = -math.inf, latest: float = math.inf, is_camera: bool = False, step: float = 2
) -> tuple[Floats, Floats]:
    """Return the years at which a photo may have been taken, and the probability of each."""
    end = min(latest, datetime.date.today().year + 1)
    start = min(max(earliest, FIRST_PORTRAIT_YEAR), end)
    count = max(math.ceil((end - start) / step), min(math.ceil((end - start) / AGE_STEP), 10), 1)
    years, prior = start + (np.arange(count) + 0.5) * (end - start) / count, np.ones(count) / count
    if not is_camera:
        return years, prior
    copy_years, copy_prior = compute_date_prior(latest=start, step=step)
    prior = np.r_[COPY_PROBABILITY * copy_prior, (1 - COPY_PROBABILITY) * prior]
    return np.r_[copy_years, years], prior


@cache
def _compute_kernels() -> tuple[Floats, Floats, Floats]:
    """By deviation and mean age: the distribution of `AGES`, P(born), and P(born and alive)."""
    errors = (AGE_EDGES - MEAN_AGES[:, None]) / DEVIATIONS[:, None, None]
    masses = np.diff(sigmoid(errors * math.pi / math.sqrt(3))).reshape(-1, len(AGES))
    born = masses.sum(1)
    return masses / np.maximum(born, 1e-12)[:, None], born, masses @ SURVIVAL


@dataclass(frozen=True, slots=True, eq=False)
class AgeTable:
    """Everyone's age at each date. Both arrays have the shape (dates, people)."""

    cells: Integers  # an index into the kernels, or -1 where the age is unknown
    alive: Floats  # the probability

    @classmethod
    def from_births(cls, births: Births, years: Floats, is_relative: bool = False) -> AgeTable:
        """With `is_relative`, `years` are on the time axis of the families without any date."""
        is_known = births.is_relative if is_relative else births.is_dated
        ages = years[:, None] - np.where(is_known, births.years, 0)
        rows = np.abs(np.log(births.deviations[:, None] / DEVIATIONS)).argmin(1)
        columns = np.rint((ages - MEAN_AGES[0]) / AGE_STEP).clip(0, len(MEAN_AGES) - 1)
        cells = rows * len(MEAN_AGES) + columns.astype(int)
        _, born, surviving = _compute_kernels()
        has_died = years[:, None] > births.deaths
        alive = np.where(np.isfinite(births.deaths), born[cells] * ~has_died, surviving[cells])
        alive = np.where(is_known, np.maximum(alive, MIN_ALIVE_PROBABILITY), 1)
        return cls(np.where(is_known, cells, -1), alive)

    def compute_ratios(self, age_ratios: Floats) -> Floats:
        """Return one face's likelihood ratio for each date and person."""
        ratios: Floats = age_ratios[self.cells]
        return ratios

    def compute_marginal_ratios(self, age_ratios: Floats, date_prior: Floats) -> Floats:
        """Return one face's ratio for each person, over the dates at which they were alive."""
        weighted = date_prior @ (self.alive * self.compute_ratios(age_ratios))
        ratios: Floats = weighted / (date_prior @ self.alive)
        return ratios


def compute_year_range(years: Floats, probabilities: Floats) -> tuple[int, int, int]:
    """Return the calendar years of the 10th, 50th and 90th percentiles."""
    cumulative = (probabilities.cumsum() - probabilities / 2) / probabilities.sum()
    low, median, high = np.floor(np.interp([0.1, 0.5, 0.9], cumulative, years)).tolist()
    return int(low), int(median), int(high)
