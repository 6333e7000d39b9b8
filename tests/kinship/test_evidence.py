import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

import kinlens
from kinlens.kinship.results import get_verdict
from kinlens.ml.calibration import Calibration
from kinlens.scorers.gaussian import KinshipHead


def test_compare_is_symmetric(hopper, collins):
    assert kinlens.compare(hopper, collins).log10_lr == kinlens.compare(collins, hopper).log10_lr


@pytest.mark.parametrize(
    "change",
    [
        ImageOps.mirror,
        lambda i: i.rotate(12, Image.BICUBIC),
        lambda i: i.resize((1500, 1758)),
        lambda i: i.reduce(2),
    ],
)
def test_evidence_is_stable_under_image_transforms(hopper, collins, change):
    changed = change(Image.open(hopper))
    assert kinlens.compare(changed, collins).log10_lr == pytest.approx(
        kinlens.compare(hopper, collins).log10_lr, abs=0.2
    )
    assert kinlens.compare(changed, hopper).verdict == "probably the same person"


def test_different_people_are_not_flagged_as_same_person(hopper, collins):
    assert not kinlens.compare(hopper, collins).same_person


@pytest.mark.parametrize(
    ("degrade", "caution"),
    [
        (lambda i: i.resize((24, 28), Image.BOX), "small"),
        (lambda i: i.crop((0, 0, 512, 380)).filter(ImageFilter.GaussianBlur(12)), "blurred"),
    ],
)
def test_low_quality_shrinks_the_ratio_toward_one(hopper, degrade, caution):
    poor = kinlens.compare(degrade(Image.open(hopper)), hopper)
    assert abs(poor.log10_lr) < 0.8 * kinlens.compare(hopper, hopper).log10_lr
    assert caution in poor.cautions[0]


def test_no_face_is_an_error_not_a_score(hopper, blank):
    with pytest.raises(kinlens.NoFaceError, match=r"sky\.png"):
        kinlens.compare(hopper, blank)


def test_group_photo_requires_a_face_selection(group, hopper):
    with pytest.raises(kinlens.SeveralFacesError, match=r"(?s)reunion\.png#1.*reunion\.png#2"):
        kinlens.compare(group, hopper)
    assert kinlens.compare(f"{group}#1", hopper).same_person
    assert not kinlens.compare(kinlens.FaceIn(kinlens.read_photo(group), 2), hopper).same_person
    with pytest.raises(kinlens.NoFaceError, match="no face 3"):
        kinlens.compare(f"{group}#3", hopper)


def test_small_secondary_face_adds_a_caution(hopper, collins, face_crops):
    photo = kinlens.read_photo(hopper).copy()
    photo[-160:, :160] = face_crops[1]
    assert "2 faces" in kinlens.compare(photo, collins).cautions[0]


def test_a_name_with_a_hash_is_a_file(hopper, tmp_path):
    assert kinlens.compare(shutil.copy(hopper, tmp_path / "scan#2"), hopper).same_person


def test_a_shared_photo_lowers_support_and_is_never_one_person(create_synthetic_face):
    a, b = (np.asarray(create_synthetic_face(1, member).resize((160, 160))) for member in (0, 1))
    both = np.hstack([a, b])
    together = kinlens.compare(kinlens.FaceIn(both, 1), kinlens.FaceIn(both, 2))
    assert not together.same_person
    assert "one photo" in together.cautions[-1]
    model = kinlens.load_model()
    rng = np.random.default_rng(0)
    vectors = rng.normal(0, 0.04, (500, 2, 515)) + rng.normal(0, 0.03, (500, 1, 515))
    vectors[..., 512:] = 0
    apart, shared = (
        model.predict_log10_lr(vectors, np.ones((500, 2)), links=np.full((500, 1), n))
        for n in (0, 1)
    )
    assert (shared[apart > 0] < apart[apart > 0]).mean() > 0.9
    assert (shared >= np.minimum(apart, 0)).all()


def test_directory_is_one_person_and_bad_files_are_skipped(hopper, collins, tmp_path):
    shutil.copy(hopper, tmp_path / "a.JPG")
    shutil.copy(hopper, tmp_path / "copy.jpg")
    (tmp_path / "torn.jpg").write_bytes(b"torn")
    evidence = kinlens.compare(tmp_path, collins)
    assert evidence.log10_lr == kinlens.compare(hopper, collins).log10_lr
    assert "torn.jpg" in evidence.cautions[0]


def test_fused_embedding_outperforms_a_single_photo(create_synthetic_face):
    def compute_cosine(*members):
        photos = [create_synthetic_face(3, member) for member in members]
        others = [create_synthetic_face(3, member) for member in range(10, 16)]
        return kinlens.similarities(photos, [others])[0].similarity

    assert compute_cosine(0, 1, 2, 3) > np.mean([compute_cosine(m) for m in range(4)])


def test_trio_identifies_the_more_similar_parent(hopper, collins, create_synthetic_face):
    evidence = kinlens.trio(hopper, collins, create_synthetic_face(1, 0))
    assert evidence.takes_after == "mother"
    assert evidence.resemblance["mother"].share > 0.67
    assert kinlens.trio(collins, hopper, create_synthetic_face(1, 0)).log10_lr == evidence.log10_lr


def test_rank_orders_and_shares_the_prior_among_candidates(hopper, collins, blank):
    best, other, bad = kinlens.rank(hopper, [blank, collins, hopper])
    assert (best.candidate, other.candidate, bad.candidate) == tuple(
        map(str, (hopper, collins, blank))
    )
    assert "No face" in bad.error
    assert kinlens.rank(hopper, [hopper, *[collins] * 50])[0].probability < best.probability / 2


def test_probability_follows_bayes():
    evidence = kinlens.Evidence(log10_lr=1, verdict="", relation="any")
    assert evidence.probability(prior=0.1) == pytest.approx(10 / 19)
    with pytest.raises(kinlens.SettingError):
        evidence.probability(prior=50)


@pytest.mark.parametrize(
    ("log10_lr", "verdict"),
    [
        (0.2, "cannot tell"),
        (-0.3, "cannot tell"),
        (0.5, "weak support for kinship"),
        (-1.2, "moderate support for no kinship"),
    ],
)
def test_verdict_matches_the_ratio(log10_lr, verdict):
    assert get_verdict(log10_lr) == verdict


def test_results_are_plain_json(hopper, collins):
    data = kinlens.plain(kinlens.trio(hopper, collins, hopper))
    assert json.loads(json.dumps(data, allow_nan=False)) == data


@pytest.mark.slow
def test_head_matches_the_gaussian_densities():
    from scipy.stats import multivariate_normal as normal

    head = KinshipHead(alike=0.0)
    vars(head).update(
        mean_=np.zeros(1),
        axes_=np.eye(1),
        correlation_=np.array([0.5]),
        between_spouses_=np.array([0.2]),
    )
    assert head.score_pairs(np.ones((1, 2, 1))) == pytest.approx([0.4772], abs=1e-4)
    trio = np.array([0.7, -0.2, 1.1])
    kin, unrelated = ([[1, r, r], [r, 1, 0.2], [r, 0.2, 1]] for r in (0.5, 0))
    expected = normal(cov=kin).logpdf(trio) - normal(cov=unrelated).logpdf(trio)
    assert head.score_trios(trio[None, :, None]) == pytest.approx([expected])


@pytest.mark.slow
def test_calibration_finds_the_true_ratio_and_is_bounded_by_its_sample():
    kin = np.arange(20_000) % 2 == 0
    scores = np.random.default_rng(0).normal(np.where(kin, 1, -1))  # ln LR = 2 x score
    small, large = (
        Calibration().fit(scores, kin, np.ones(len(kin)), (people, people)) for people in (20, 2000)
    )
    assert large.predict_unbounded(np.array([0, 1.0])) == pytest.approx(
        [0, 2 / np.log(10)], abs=0.04
    )
    assert 0 < small.highest_ < np.log10(20) < large.highest_ < np.log10(2000)


def test_shared_rare_subgroup_gives_weak_evidence():
    random = np.random.default_rng(0)
    ancestry = np.zeros((400, 1, 20))
    ancestry[:20, :, 0] = 6
    pairs = ancestry + random.normal(0, 0.5, (400, 1, 20)) + random.normal(0, 1, (400, 2, 20))
    strangers = ancestry[0] + random.normal(0, 1.1, (300, 2, 20))
    labels = np.arange(401) < 400
    naive, default = (
        KinshipHead(alike=alike, shrinkage=0.0)
        .fit(np.r_[pairs, strangers[:1]], labels)
        .decision_function(strangers)
        for alike in (0.0, 0.3)
    )
    assert np.mean(naive > np.log(10)) > 0.5
    assert np.mean(default > np.log(10)) < 0.1


def test_log10_lr_among_alike_uses_the_in_law_calibration_of_the_relation(hopper, collins):
    model = kinlens.load_model()
    expected = kinlens.compare(hopper, collins, relation="parent")
    assert 0 < expected.log10_lr_among_alike < expected.log10_lr

    swapped = replace(model, calibrations=model.among_alike, among_alike=model.calibrations)
    actual = kinlens.compare(hopper, collins, relation="parent", model=swapped)
    assert actual.log10_lr == expected.log10_lr_among_alike
    assert actual.log10_lr_among_alike == expected.log10_lr

    without_parent = replace(model, among_alike={"any": model.among_alike["any"]})
    actual = kinlens.compare(hopper, collins, relation="parent", model=without_parent)
    assert (actual.log10_lr, actual.log10_lr_among_alike) == (expected.log10_lr, None)
