import numpy as np
import pytest
from PIL import Image

import kinlens
from kinlens.detection.context import DEFAULT_NETWORKS
from kinlens.detection.extraction import align_crop
from kinlens.kinship.evidence import SHARED_SOURCE_CAUTION


def apply_print_look(crop, gains, offsets, noise):
    grey = crop.mean(2, keepdims=True)
    grey = (grey - grey[50:130, 45:115].mean()) / grey[50:130, 45:115].std() * 35 + 130
    grain = np.random.default_rng(int(crop.sum())).normal(0, noise, grey.shape)
    return Image.fromarray(((grey + grain) * gains + offsets).clip(0, 255).astype(np.uint8))


def test_crops_with_one_colour_cast_and_grain_are_taken_for_one_photo(face_crops):
    first, second = (apply_print_look(c, [0.8, 0.6, 0.7], [60, 30, 50], 8) for c in face_crops)
    other = apply_print_look(face_crops[1], [0.9, 1.0, 1.1], [-20, -20, -20], 0)
    assert SHARED_SOURCE_CAUTION in kinlens.compare(first, second).cautions
    assert SHARED_SOURCE_CAUTION not in kinlens.compare(first, other).cautions


def test_shared_photo_lowers_support_but_never_erases_or_reverses_it(create_synthetic_face):
    model, embedding = kinlens.load_model(), kinlens.Embedding()

    faces = [create_synthetic_face(*member) for member in [(0, 0), (0, 1), (0, 2), (1, 0)]]
    vectors = np.array([embedding.describe(align_crop(face, DEFAULT_NETWORKS)) for face in faces])
    for rows in ([[0, 1], [0, 3]], [[0, 1, 2], [3, 1, 2]]):
        tuples, quality = vectors[rows], np.ones(np.shape(rows))
        apart, together = (
            model.predict_log10_lr(tuples, quality, links=link * quality[:, 1:]) for link in (0, 1)
        )
        assert (np.sign(together) == np.sign(apart)).all()
        assert (together <= apart).all()
        assert together[apart < 0] == pytest.approx(apart[apart < 0])


@pytest.mark.slow
def test_bench_and_compare_give_one_pair_the_same_ratio(create_synthetic_face, tmp_path):
    rows = ["a,b,kin,split"]
    for family in range(4):
        for member in range(2):
            create_synthetic_face(family, member, True).save(tmp_path / f"{family}-{member}.png")
        rows += [
            f"{family}-0.png,{family}-1.png,1,test",
            f"{family}-0.png,{3 - family}-1.png,0,test",
        ]
    (table := tmp_path / "pairs.csv").write_text("\n".join(rows))
    (result,) = kinlens.bench("csv", table)
    expected = [row.log10_lr for row in kinlens.score(table).rows]
    assert sorted(result.outcomes.log10_lr) == pytest.approx(sorted(expected), abs=1e-3)
