"""Naming every face of a photo jointly, and dating a photo from its named faces."""

from dataclasses import replace

import numpy as np

from kinlens.album.ages import (
    AGE_STEP,
    AGES,
    AgeTable,
    compute_age_ratios,
    compute_date_prior,
    compute_year_range,
)
from kinlens.album.browsing import build_face, build_photo
from kinlens.album.candidates import Candidates, load_births, load_candidates
from kinlens.album.database import Connection
from kinlens.album.identification import (
    FaceEvidence,
    build_ranking,
    estimate_apparent_age,
    weigh_face,
)
from kinlens.album.model import compute_prior_weights, load_album_model
from kinlens.album.naming_results import DateEstimate, DatingFace, FaceNaming, PhotoNaming
from kinlens.album.probes import Probe, find_related_photo_ids
from kinlens.album.queries import embeddings, faces, prints, relatives
from kinlens.album.queries.rows import FaceRow, PhotoRow
from kinlens.core.arrays import Floats
from kinlens.errors import DataError, LimitError

MAX_JOINT_FACES = 200
MIN_DATED_PROBABILITY = 0.5  # that a person with a birth year is present, to report a date
MAX_DATING_DEVIATION = 10  # years: a vaguer birth does not date a photo


def _load_faces(db: Connection, photo: PhotoRow) -> dict[FaceRow, Floats | None]:
    """Return each face's embedding, left to right."""
    if photo.video:
        label = build_photo(db, photo).path or f"Photo {photo.id}"
        raise DataError(f"{label} is a video; photo must be a still image.")
    if print_rows := prints.select_prints(db, photo.id):
        ids = ", ".join(f"p{row.id}" for row in print_rows)
        raise DataError(f"Photo p{photo.id} is a scan of prints; photo must be one of {ids}.")
    rows = sorted(faces.select_by_photo(db, photo.id), key=lambda row: row.x0 + row.x1)
    return {row: embeddings.find_embedding(db, row.id) for row in rows}


def identify_faces(
    db: Connection, photo: PhotoRow, outsider_prior: float, limit: int
) -> PhotoNaming:
    vectors = _load_faces(db, photo)
    if len(vectors) > MAX_JOINT_FACES:
        raise LimitError(f"photo has {len(vectors):,} faces; the limit is {MAX_JOINT_FACES}.")
    photo_ids = find_related_photo_ids(db, photo.id)
    candidates = load_candidates(db, next(iter(vectors), None), photo_ids)
    indexes = {person.grp: index for index, person in enumerate(candidates.people) if person.grp}
    confirmed = {row: indexes[row.grp] for row in vectors if row.basis and row.grp in indexes}
    unnamed = {
        row: weigh_face(db, candidates, Probe(vector, row.quality, row, photo_ids))
        for row, vector in vectors.items()
        if vector is not None and row not in confirmed
    }
    # A mirror shows a person twice, and one of those faces represents them.
    fixed = {index: vectors[row] for row, index in confirmed.items()}
    marginals, assignment, years = _infer_naming(
        candidates, [*unnamed.values()], fixed, outsider_prior
    )
    results = {row: FaceNaming(face=build_face(db, row), best=None, who=None) for row in vectors}
    for (row, evidence), joint, person in zip(unnamed.items(), marginals, assignment, strict=False):
        who, best = build_ranking(db, evidence, outsider_prior, limit, joint, person)
        results[row] = replace(results[row], best=best, who=who)
    return PhotoNaming(
        photo=build_photo(db, photo), faces=tuple(results.values()), year_range=years
    )


def _infer_naming(
    candidates: Candidates,
    unnamed: list[FaceEvidence],
    fixed: dict[int, Floats | None],
    outsider_prior: float,
) -> tuple[Floats, list[int], tuple[int, int] | None]:
    """Return the marginals, the best naming and the date. `fixed` maps people to their faces."""
    from kinlens.album.joint import PhotoEvidence, infer_joint_naming  # SciPy is slow to import

    if not unnamed or not candidates.people:
        return np.ones((len(unnamed), 1)), [-1] * len(unnamed), None
    tuning = load_album_model()
    log10_lrs = [np.where(face.is_excluded, -np.inf, face.appearance) for face in unnamed]
    age_ratios = [face.age_ratios for face in unnamed]
    age_ratios += [
        compute_age_ratios(np.ones(len(AGES)))
        if vector is None
        else tuning.predict_age_ratios(vector[None])[0]
        for vector in fixed.values()
    ]
    evidence = PhotoEvidence(
        np.pad(np.array(log10_lrs), [(0, len(fixed)), (0, 0)]),
        np.array([-1] * len(unnamed) + [*fixed]),
        np.array(age_ratios),
        compute_prior_weights(candidates.gallery.template_indexes >= 0),
        candidates.eligibility,
        candidates.births,
        candidates.memberships,
        candidates.years,
        candidates.date_prior,
    )
    posterior = infer_joint_naming(evidence, tuning, outsider_prior)
    year_range = None
    if posterior.dates.sum() >= MIN_DATED_PROBABILITY:
        year_range = compute_year_range(candidates.years, posterior.dates)[::2]
    return posterior.marginals, posterior.select_assignment().tolist(), year_range


def estimate_date(db: Connection, photo: PhotoRow) -> DateEstimate:
    vectors, people = _load_faces(db, photo), relatives.select_candidates(db)
    births, result = load_births(db, people)[1], build_photo(db, photo)
    is_usable = births.is_dated & (births.deviations <= MAX_DATING_DEVIATION)
    indexes = {people[index].grp: index for index in np.flatnonzero(is_usable).tolist()}
    years, prior = compute_date_prior(step=AGE_STEP)
    log_posterior = np.log(prior)
    terms: dict[int | None, DatingFace] = {}
    for row, vector in vectors.items():
        if not row.basis or row.grp not in indexes or row.grp in terms or vector is None:
            continue
        table = AgeTable.from_births(births.select([indexes[row.grp]]), years)
        age_ratios = load_album_model().predict_age_ratios(vector[None])[0]
        likelihood = (table.alive * table.compute_ratios(age_ratios))[:, 0]
        log_posterior += np.log(likelihood)
        age, age_range = estimate_apparent_age(vector)
        terms[row.grp] = DatingFace(
            face=build_face(db, row),
            born=row.born,
            age=age,
            age_range=age_range,
            year_range=compute_year_range(years, likelihood)[::2],
        )
    if not terms:
        reason = "No face has a confirmed name with a year of birth in the tree."
        return DateEstimate(photo=result, year=None, year_range=None, faces=(), cautions=(reason,))
    low, year, high = compute_year_range(years, np.exp(log_posterior - log_posterior.max()))
    cautions = []
    for term in terms.values():
        if term.year_range[0] > high or term.year_range[1] < low:
            cautions.append(f"The age of {term.face.name} does not fit the others. Check the name.")
        if not term.born:
            cautions.append(f"The birth of {term.face.name} is inferred from their relatives.")
    if photo.latest <= low or photo.earliest >= high + 1:
        cautions.append(f"The photo's date, {photo.date}, is outside this range.")
    return DateEstimate(
        photo=result,
        year=year,
        year_range=(low, high),
        faces=tuple(terms.values()),
        cautions=tuple(cautions),
    )
