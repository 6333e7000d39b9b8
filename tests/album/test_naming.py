"""Ages, joint naming, date estimates and the queue. The fake faces get chosen embeddings."""

import itertools
import math

import numpy as np
import pytest
from album_fixtures import build_gedcom
from PIL import Image

import kinlens
from kinlens.album import joint
from kinlens.album.ages import (
    AGES,
    compute_age_ratios,
    compute_date_prior,
    compute_range_ratios,
    parse_age,
)
from kinlens.album.births import Membership, estimate_births
from kinlens.album.model import load_album_model
from kinlens.album.queries import embeddings
from kinlens.detection.age import encode_age
from kinlens.inference.embedder import ATTRIBUTE_SCALE, ATTRIBUTES
from kinlens.io.dates import DateRange

pytestmark = pytest.mark.usefixtures("fake_networks")


def build_person(name, born=None):
    return f"0 @{name}@ INDI|1 NAME {name}" + (f"|1 BIRT|2 DATE {born}" if born else "")


def build_family(parent, *children):
    return f"0 @F{parent}@ FAM|1 WIFE @{parent}@" + "".join(f"|1 CHIL @{c}@" for c in children)


@pytest.fixture
def import_records(album, tmp_path):
    def import_tree(*records):
        (tmp_path / "tree.ged").write_text(build_gedcom(*records), "utf-8")
        album.import_tree(tmp_path / "tree.ged")

    return import_tree


@pytest.fixture
def add_photo(album, write_photo):
    """Add a photo of new people with these apparent ages, left to right."""
    numbers = itertools.count()

    def add_faces(*ages, date=None):
        people = [next(numbers) for _ in ages]
        album.add(path := write_photo(f"{people[0]}.png", *people))
        photo = album.photo(path)
        with album._write() as db, db.transaction():
            for face, age in zip(photo.faces, ages, strict=True):
                vector = embeddings.find_embedding(db, face.id)
                vector[ATTRIBUTES] = np.array([encode_age(age), -2.3, 0]) * ATTRIBUTE_SCALE
                embeddings.replace_embedding(db, face.id, vector)
        if date:
            album.date([photo.id], date)
        return photo

    return add_faces


def get_best_names(naming):
    return [face.best and face.best.name for face in naming.faces]


def test_age_separates_a_child_from_an_adult(album, add_photo, import_records):
    import_records(build_person("Woman", 1900), build_person("Boy", 1920))
    who = album.who(add_photo(5, date="1925").faces[0].id)
    boy, woman = who.candidates
    assert (boy.name, boy.age, woman.age) == ("Boy", 5, 25)
    assert boy.age_log10_lr > 0.5
    assert woman.age_log10_lr < -1
    assert boy.log10_lr == boy.age_log10_lr
    assert who.age_range[0] < 5 < who.age_range[1]
    assert "the face's age (they would be 25): " in kinlens.render(who)


def test_given_age_replaces_the_estimate(album, add_photo, import_records, invoke_cli):
    import_records(build_person("Woman", 1900), build_person("Boy", 1920))
    face = add_photo(25, date="1925").faces[0].id
    assert album.who(face).candidates[0].name == "Woman"
    who = album.who(face, age=(3, 8))
    assert (who.candidates[0].name, who.age_range, who.is_age_given) == ("Boy", (3, 8), True)
    text = invoke_cli("album", "who", f"f{face}", "--age", "3-8", "--album", album.path).stdout
    assert "aged 3 to 8 (your estimate)" in text


def test_age_counts_without_a_date_against_an_early_death(album, add_photo, import_records):
    import_records(build_person("Child", 1900) + "|1 DEAT|2 DATE 1906", build_person("Adult", 1900))
    adult, child = album.who(add_photo(50).faces[0].id).candidates
    assert (adult.name, adult.age) == ("Adult", None)
    assert abs(adult.age_log10_lr) < 0.05
    assert child.age_log10_lr < -1.5


def test_missing_birth_is_inferred_for_the_age(album, add_photo, import_records):
    people = build_person("Gran"), build_person("Mum", 1900), build_person("Kid")
    import_records(*people, build_family("Gran", "Mum"), build_family("Mum", "Kid"))
    for age, expected in ((6, "Kid"), (35, "Mum"), (68, "Gran")):
        assert album.who(add_photo(age, date="1936").faces[0].id).candidates[0].name == expected


@pytest.mark.parametrize(
    ("age", "expected"), [(0, (0, 0)), ("5", (5, 5)), (" 3 – 8", (3, 8)), ([0.5, 2], (0.5, 2))]
)
def test_parse_age_accepts_numbers_and_ranges(age, expected):
    assert parse_age(age) == expected


@pytest.mark.parametrize("age", ["8-3", "", "young", -1, 200, math.nan, (1, 2, 3), ("a", "b")])
def test_parse_age_names_the_parameter(age):
    with pytest.raises(kinlens.SettingError, match="age must be years"):
        parse_age(age)


@pytest.mark.parametrize("births", [(None, None, None), (1870, 1900, 1930)])
@pytest.mark.parametrize("date", [None, "1936"])
def test_joint_naming_orders_generations(album, add_photo, import_records, births, date):
    people = map(build_person, ("Gran", "Mum", "Kid"), births, strict=False)
    import_records(*people, build_family("Gran", "Mum"), build_family("Mum", "Kid"))
    photo = add_photo(36, 6, 66, date=date)
    naming = album.identify_faces(photo.id, outside=0.1)
    assert get_best_names(naming) == ["Mum", "Kid", "Gran"]
    assert naming == album.identify_faces(photo.id, outside=0.1)
    for face in naming.faces:
        total = sum(c.probability for c in face.who.candidates) + face.who.outside
        assert total == pytest.approx(1, abs=1e-4)
    if births[0]:
        assert naming.year_range[0] <= 1936 <= naming.year_range[1]
    else:
        assert naming.year_range is None


def test_confirmed_face_selects_the_household(album, add_photo, import_records, invoke_cli):
    births = {"Ann": 1900, "Bea": 1900, "Annie": 1925, "Beatie": 1925}
    people = itertools.starmap(build_person, births.items())
    import_records(*people, build_family("Ann", "Annie"), build_family("Bea", "Beatie"))
    photo = add_photo(31, 6)
    album.name("Bea", faces=[photo.faces[0].id])
    mother, child = album.identify_faces(photo.id).faces
    assert (mother.who, child.best.name, child.who.ruled_out[0].name) == (None, "Beatie", "Bea")
    assert child.best.context_log10_lr > 0.3
    text = invoke_cli("album", "who", photo.path, "--all", "--album", album.path).stdout
    assert all(part in text for part in ("confirmed  Bea", "the rest of the photo: ", "date of 19"))


def test_joint_naming_uses_each_person_once(album, add_photo, import_records):
    import_records(build_person("Only", 1920))
    naming = album.identify_faces(add_photo(5, 5, 5, date="1925").id)
    assert get_best_names(naming).count("Only") <= 1
    assert sum(face.who.candidates[0].probability for face in naming.faces) <= 1.01


def test_joint_naming_respects_a_rejection(album, add_photo, import_records):
    import_records(build_person("Mum", 1900), build_person("Kid", 1925), build_family("Mum", "Kid"))
    photo = add_photo(31, 6, date="1931")
    album.reject(photo.faces[1].id, "Kid")
    assert get_best_names(album.identify_faces(photo.id)) == ["Mum", None]


def test_joint_naming_without_candidates_gives_outsiders(album, add_photo):
    naming = album.identify_faces(add_photo(30, 30).id)
    assert [(face.best, face.who.outside) for face in naming.faces] == [(None, 1)] * 2


def test_sampled_marginals_match_enumeration():
    rng, face_count, person_count = np.random.default_rng(0), 3, 4
    log10_lrs = rng.normal(0.7, 0.7, (face_count, person_count))
    evidence = joint.PhotoEvidence(
        log10_lrs,
        np.full(face_count, -1),
        compute_age_ratios(np.ones((face_count, len(AGES)))),
        np.ones(person_count),
        np.ones(person_count),
        estimate_births([DateRange()] * person_count, [math.inf] * person_count, []),
        [],
        *compute_date_prior(),
    )
    tuning = load_album_model()
    actual = joint.infer_joint_naming(evidence, tuning, 0.3).marginals
    presence = np.full((1, person_count), face_count * 0.7 / 0.85 / person_count)
    (odds,), (log_normalizer,) = joint._compute_odds(presence, face_count)
    factors = odds * 10 ** np.pad(log10_lrs, [(0, 0), (0, 1)])
    expected, faces = np.zeros_like(actual), np.arange(face_count)
    expected[:, -1] = 0.15
    for people in itertools.product(range(person_count + 1), repeat=face_count):
        if all(people.count(person) <= 1 for person in range(person_count)):
            expected[faces, people] += 0.85 * np.exp(log_normalizer) * factors[faces, people].prod()
    np.testing.assert_allclose(actual, expected / expected[0].sum(), atol=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("matched_count", [0, 5])
def test_large_photo_is_confident_only_with_evidence(matched_count):
    rng, face_count, person_count = np.random.default_rng(0), 20, 1000
    memberships = [Membership((person - 1) // 4, person, False) for person in range(1, 1000)]
    memberships += [Membership(person, person, True) for person in range(250)]
    log10_lrs = rng.normal(-0.1, 0.3, (face_count, person_count))
    matched = np.arange(matched_count)
    log10_lrs[matched, 101 + matched] = 5
    evidence = joint.PhotoEvidence(
        log10_lrs,
        np.full(face_count, -1),
        np.array([compute_range_ratios(age, age + 9) for age in rng.uniform(0, 60, face_count)]),
        np.ones(person_count),
        np.ones(person_count),
        estimate_births([DateRange()] * person_count, [math.inf] * person_count, memberships),
        memberships,
        *compute_date_prior(),
    )
    marginals = joint.infer_joint_naming(evidence, load_album_model(), 0.3, 256).marginals
    np.testing.assert_allclose(marginals.sum(1), 1, atol=1e-6)
    assert (marginals[matched, 101 + matched] > 0.9).all()
    assert marginals[matched_count:, :-1].max() < (0.5 if matched_count else 0.1)


def test_estimate_births_tolerates_a_cycle():
    memberships = [Membership(h, p, h == p) for h in range(2) for p in range(2)]
    births = estimate_births([DateRange()] * 3, [math.inf] * 3, memberships)
    assert births.is_relative.tolist() == [True, True, False]


def test_estimate_date_changes_nothing(album, add_photo, import_records, invoke_cli):
    import_records(build_person("Mum", 1900), build_person("Kid", 1925))
    photo = add_photo(31, 6, date="1960")
    assert album.estimate_date(photo.id).year_range is None
    for face, name in zip(photo.faces, ("Mum", "Kid"), strict=True):
        album.name(name, faces=[face.id])
    before = album.summary(), album.photo(photo.id)
    arguments = "album", "date", photo.path, "--estimate", "--album", album.path
    estimate = invoke_cli(*arguments, "--json")
    low, high = estimate["year_range"]
    assert 1927 <= low <= 1931 <= high <= 1936
    assert estimate["cautions"] == ["The photo's date, 1960, is outside this range."]
    assert f"probably {low} to {high}" in invoke_cli(*arguments).stdout
    assert before == (album.summary(), album.photo(photo.id))


def test_estimate_date_flags_a_contradicting_name(album, add_photo, import_records):
    import_records(build_person("Gran", 1860), build_person("A", 1924), build_person("B", 1925))
    photo = add_photo(20, 7, 6)
    for face, name in zip(photo.faces, ("Gran", "A", "B"), strict=True):
        album.name(name, faces=[face.id])
    estimate = album.estimate_date(photo.id)
    assert 1928 <= estimate.year <= 1935
    assert estimate.cautions == ("The age of Gran does not fit the others. Check the name.",)


def test_queue_orders_by_photos_then_companions(album, write_photo, photos, invoke_cli):
    assert album.rank_unnamed_groups().total == 0
    alone, pair = write_photo("alone.png", 1), write_photo("pair.png", 2, 3)
    frequent = [write_photo(f"{number}.png", 4) for number in range(3)]
    album.add(photos)
    faces = [face for path in (frequent[0], pair, alone) for face in album.photo(path).faces]
    queue = album.rank_unnamed_groups()
    assert [item.group.id for item in queue.groups[::3]] == [face.group for face in faces[::3]]
    assert [(q.photos, q.companions) for q in queue.groups] == [(3, 0), (1, 1), (1, 1), (1, 0)]
    album.name("Ann", group=faces[0].group)
    assert (
        "1 of 3 unnamed" in invoke_cli("album", "next", "--limit", 1, "--album", album.path).stdout
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("who", "f1", "--age", "8-3"), 2, "got '8-3'. (--age)"),
        (("who", 1, "--all", "--age", 5), 2, "cannot be used with --all"),
        (("who", 1, "--note", "Hello"), 2, "--note requires --report"),
        (("who", 99, "--all"), 1, "has no photo 99"),
        (("who", "none.jpg", "--all"), 1, "none.jpg is not a photo of the album"),
        (("date", 1), 2, "either photos and a DATE"),
        (("date", 1, 1920, "--estimate"), 2, "either photos and a DATE"),
    ],
)
def test_invalid_arguments_are_refused(album, add_photo, invoke_cli, arguments, status, message):
    add_photo(30)
    assert message in invoke_cli("album", *arguments, "--album", album.path, status=status).stderr


@pytest.mark.parametrize("arguments", [("f1",), ("1", "--all")])
def test_report_has_the_candidate_and_the_note(
    album, add_photo, import_records, invoke_cli, tmp_path, arguments
):
    import_records(build_person("Wilbur", 1920))
    add_photo(5, date="1925")
    options = "--report", (path := tmp_path / "who.html"), "--note", "Is it <him>?"
    invoke_cli("album", "who", *arguments, *options, "--album", album.path)
    assert all(text in path.read_text("utf-8") for text in ("Wilbur", "Is it &lt;him&gt;?"))


@pytest.mark.parametrize("date", ["1830", "before 1930", "after 1990", "3 May 1931", "1900-1990"])
def test_joint_probabilities_sum_to_one_at_any_date(album, add_photo, import_records, date):
    people = build_person("Mum", 1900), build_person("Kid", "AFT 1920"), build_person("Loner")
    import_records(*people, build_family("Mum", "Kid"))
    photo = add_photo(31, 6, 50, date=date)
    album.name("Mum", faces=[photo.faces[0].id])
    for face in album.identify_faces(photo.id).faces[1:]:
        total = sum(c.probability for c in face.who.candidates) + face.who.outside
        assert total == pytest.approx(1, abs=1e-3)


def test_photo_without_faces_has_an_empty_naming(album, photos):
    Image.new("RGB", (200, 200)).save(path := photos / "night.png")
    album.add(path)
    assert "no faces" in kinlens.render(album.identify_faces(path))
    assert "cannot tell" in kinlens.render(album.estimate_date(path))
