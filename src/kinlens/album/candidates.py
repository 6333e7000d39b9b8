"""The people who may be in a photo, with all that does not depend on the face."""

import math
from dataclasses import dataclass

import numpy as np

from kinlens.album.ages import COPY_PROBABILITY, AgeTable, compute_date_prior
from kinlens.album.births import Births, Membership, estimate_births
from kinlens.album.database import Connection, decode_embeddings
from kinlens.album.grouping import encode_group_template
from kinlens.album.identities import explain_date_conflict, is_infant
from kinlens.album.model import Gallery, Template
from kinlens.album.pedigree import SEX_CODES, find_blood_relatives
from kinlens.album.queries import embeddings, faces, naming, relatives
from kinlens.album.queries.rows import FaceRow, PersonRow
from kinlens.core.arrays import Booleans, Floats
from kinlens.inference.embedder import ATTRIBUTES
from kinlens.io.dates import DateRange, parse_date
from kinlens.io.gedcom import BAPTISM_PREFIX

MAX_SHOWN_DATE_RANGE = 20  # years: a vaguer date gives no age to report


@dataclass(frozen=True, slots=True, eq=False)
class Candidates:
    people: list[PersonRow]
    memberships: list[Membership]
    births: Births
    gallery: Gallery
    years: Floats  # the photo's possible dates
    date_prior: Floats
    age_table: AgeTable
    # The rest are by person.
    expected_ages: Floats  # NaN if unknown
    is_infant: Booleans
    eligibility: Floats
    conflicts: list[str | None]  # with the photo's date


def load_candidates(db: Connection, face: FaceRow | None, photo_ids: frozenset[int]) -> Candidates:
    """`face` is any face of the photo, or None outside the album."""
    people, dated = relatives.select_candidates(db), face if face and face.date else None
    memberships, births = load_births(db, people)
    earliest, latest = (dated.earliest, dated.latest) if dated else (-math.inf, math.inf)
    years, date_prior = compute_date_prior(
        earliest, latest, bool(dated and dated.dated_by == "camera")
    )
    year = (earliest + latest) / 2 if latest - earliest <= MAX_SHOWN_DATE_RANGE else math.nan
    return Candidates(
        people,
        memberships,
        births,
        _load_gallery(db, people, photo_ids),
        years,
        date_prior,
        AgeTable.from_births(births, years),
        np.where(births.is_dated & (year <= births.deaths), year - births.years, math.nan),
        np.array([bool(dated and is_infant(person, dated)) for person in people], bool),
        np.array([_compute_alive_fraction(person, dated) for person in people]),
        [explain_date_conflict(person, dated) if dated else None for person in people],
    )


def load_births(db: Connection, people: list[PersonRow]) -> tuple[list[Membership], Births]:
    indexes = {person.relative: index for index, person in enumerate(people)}
    households: dict[str, int] = {}
    memberships = [
        Membership(households.setdefault(family, len(households)), indexes[key], bool(is_parent))
        for family, key, is_parent in naming.select_household_members(db)
        if key in indexes
    ]
    born = [parse_date(p.born.removeprefix(BAPTISM_PREFIX)) if p.born else None for p in people]
    # Without a date of death, `last` is only the maximum lifespan.
    deaths = [person.last if person.died else math.inf for person in people]
    births = estimate_births([date or DateRange() for date in born], deaths, memberships)
    return memberships, births


def _load_gallery(db: Connection, people: list[PersonRow], photo_ids: frozenset[int]) -> Gallery:
    """Templates exclude `photo_ids`, whose lighting makes anyone in them look alike."""
    rows = [row for photo_id in photo_ids for row in faces.select_by_photo(db, photo_id)]
    groups_in_photo = {row.grp for row in rows if row.basis}
    is_cache_valid = embeddings.is_migrated(db)  # a stored template does not record its network
    blobs: dict[int, bytes] = {}
    for index, person in enumerate(people):
        is_cached = is_cache_valid and not person.stale and person.grp not in groups_in_photo
        blob = person.portrait if is_cached else encode_group_template(db, person.grp, photo_ids)
        if blob:
            blobs[index] = blob
    template_indexes = np.full(len(people), -1)
    template_indexes[list(blobs)] = np.arange(len(blobs))
    values = decode_embeddings([*blobs.values()]).reshape(-1, ATTRIBUTES.stop + 2)
    sexes = np.array([SEX_CODES.get(person.sex, 0) for person in people], int)
    tree_ids = [person.relative for person in people]
    links = find_blood_relatives(tree_ids, relatives.select_birth_links(db), list(blobs))
    return Gallery(Template.from_array(values), template_indexes, sexes, links)


def is_posthumous(person: PersonRow, face: FaceRow | None) -> bool:
    return bool(face and person.first is not None and face.earliest >= person.last)


def _compute_alive_fraction(person: PersonRow, dated_face: FaceRow | None) -> float:
    """Return the fraction of the photo's date range in which the person may have been alive."""
    if not dated_face or person.first is None:
        return 1.0
    if is_posthumous(person, dated_face):
        return COPY_PROBABILITY
    duration = dated_face.latest - dated_face.earliest
    overlap = min(dated_face.latest, person.last) - max(dated_face.earliest, person.first)
    return max(overlap / duration, 0.01) if math.isfinite(duration) else 1.0
