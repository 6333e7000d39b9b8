import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import kinlens
from kinlens.detection.context import get_networks
from kinlens.detection.extraction import extract_faces


@pytest.mark.parametrize(("side", "orientation"), [(700, 1), (700, 6), (150, 1)])
@pytest.mark.slow
def test_jpeg_downscaling_is_limited_by_face_size(face_crops, tmp_path, side, orientation):
    photo = Image.new("RGB", (3300, 2100), "grey")
    photo.paste(Image.fromarray(face_crops[1]).resize((side, side)), (2000, 600))
    (exif := Image.Exif())[274] = orientation
    stored = photo.rotate(90, expand=True) if orientation == 6 else photo
    stored.save(path := tmp_path / "large.jpg", exif=exif, quality=92)
    assert extract_faces(path, get_networks()).pixels.shape[1] == (1650 if side == 700 else 3300)
    quick, whole = kinlens.describe([path, kinlens.read_photo(path)])
    assert quick.faces[0].box == pytest.approx(whole.faces[0].box, abs=side / 40)
    assert quick.vectors[0] @ whole.vectors[0] > 0.97


def test_describe_continues_after_a_bad_file(group, blank):
    bad, two, none = kinlens.describe(["nowhere.jpg", group, blank])
    assert "nowhere.jpg" in bad.error
    assert (len(two.vectors), none.vectors) == (2, ())


@given(st.integers(2, 400), st.integers(1, 12), st.sampled_from([1, 10**6]))
def test_nearest_equals_sorting_the_whole_table(rows, count, cells):
    vectors, count = np.random.default_rng(rows).normal(size=(rows, 5)), min(count, rows - 1)
    table = vectors @ vectors.T - np.diag(np.full(rows, np.inf))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kinlens.ml.neighbours.MAX_BLOCK_CELLS", cells)
        places, products = kinlens.nearest(vectors, count)
    assert products == pytest.approx(-np.sort(-table)[:, :count], abs=1e-4)
    assert products == pytest.approx(np.take_along_axis(table, places, 1), abs=1e-4)
