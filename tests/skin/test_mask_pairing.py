import numpy as np
import pytest
from PIL import Image

import kinlens
from kinlens.skin.sources import list_masked_photos

PHOTO = np.full((16, 32, 3), (40, 90, 160), np.uint8)
PHOTO[:, :16] = (210, 150, 120)
MASK = np.tile(np.arange(32) < 16, (16, 1))


def write_images(root, images):
    for name, pixels in images.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name)


@pytest.mark.parametrize(
    ("photo", "mask", "masks"),
    [
        ("a.jpg", "photos/a.png", None),
        ("a.jpg", "photos/a.PNG", "photos"),
        ("a.png", "photos/a.mask.png", None),
        ("a.png", "photos/a.png.mask.png", None),
        ("a.jpg", "photos/a.jpg.png", None),
        ("1950/a.b.jpg", "photos/1950/a.b_Mask.png", None),
        ("a.png", "photos/masks/a.png", None),
        ("a.png", "photos/labels/a.png", "photos/labels"),
        ("a.png", "labels/a.png", "labels"),
        ("1950/a.jpg", "labels/a-mask.png", "labels"),
        ("ski mask.jpg", "photos/ski mask.png", None),
        ("ski mask.png", "photos/ski mask.mask.png", None),
        ("ski mask.jpg", "labels/ski mask.png", "labels"),
    ],
)
def test_training_finds_mask_beside_or_apart_from_photo(invoke_cli, tmp_path, photo, mask, masks):
    write_images(tmp_path, {f"photos/{photo}": PHOTO, mask: MASK})
    options = ["--masks", tmp_path / masks] if masks else []
    invoke_cli("skin", "train", tmp_path / "photos", *options, "-o", model := tmp_path / "model")
    decoded = kinlens.read_photo(tmp_path / "photos" / photo)
    assert np.array_equal(kinlens.load_skin_model(model).mask(decoded, 0), MASK)


def test_single_photo_finds_mask_beside_it(tmp_path):
    write_images(tmp_path, {"a.jpg": PHOTO, "a.mask.png": MASK, "b.jpg": PHOTO})
    (pair,) = list_masked_photos(tmp_path / "a.jpg", None)
    assert pair.mask.name == "a.mask.png"


def test_unlabelled_photos_are_left_out_without_borrowing_a_mask(tmp_path):
    photos = dict.fromkeys(["1/a.jpg", "2/a.jpg", "copy.jpg", "copy.png"], PHOTO)
    write_images(tmp_path, photos | {"1/a.mask.png": MASK})
    unlabelled, copy = kinlens.train_skin(kinlens.SkinData(photos=tmp_path)).left_out
    assert f"{tmp_path / '2/a.jpg'} needs exactly one mask" in unlabelled
    assert "copy.png is a copy of the photo" in copy


@pytest.mark.parametrize("brush", [(255, 255, 255, 255), (255, 0, 0, 100), (0, 0, 0, 0)])
def test_transparent_mask_pixels_are_not_skin(tmp_path, brush):
    write_images(tmp_path, {"a.jpg": PHOTO, "a.png": np.uint8(MASK[..., None] * brush)})
    (pair,) = list_masked_photos(tmp_path, None)
    assert np.array_equal(pair.read_pixels()[1], MASK & any(brush))


def test_black_strokes_on_transparency_are_rejected(tmp_path):
    write_images(tmp_path, {"a.jpg": PHOTO, "a.png": np.uint8(MASK[..., None] * (0, 0, 0, 255))})
    with pytest.raises(kinlens.DataError, match="dark on transparency"):
        kinlens.train_skin(kinlens.SkinData(photos=tmp_path))


def test_photos_without_any_mask_name_the_parameter(tmp_path):
    write_images(tmp_path, {"a.jpg": PHOTO})
    with pytest.raises(kinlens.SettingError) as caught:
        kinlens.train_skin(kinlens.SkinData(photos=tmp_path))
    assert caught.value.parameter == "masks"
